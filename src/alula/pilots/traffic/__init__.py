"""What advises one aircraft among traffic."""
