"""Fitting an airframe to flight logs."""
