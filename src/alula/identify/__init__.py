"""Fitting an airframe to logs."""
