"""Pilots that fly by sight."""
