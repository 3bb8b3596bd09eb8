"""Pilots for the mission layer."""
