"""Vectors, the task protocol, batches of worlds, settings and errors."""
