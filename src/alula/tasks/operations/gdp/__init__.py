"""Behaviour cloning of the ground-delay programmes that traffic managers issued."""
