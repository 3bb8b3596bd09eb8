"""A tilt servo, from a log of its command and its angle."""
