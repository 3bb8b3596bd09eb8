"""The table and the offline page."""
