"""The mission layer: teams of vehicles, and long missions."""
