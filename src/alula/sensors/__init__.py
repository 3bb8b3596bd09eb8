"""What the vehicle knows of its own state."""
