"""Ground delays, when the capacity of an airport and its sectors is uncertain."""
