"""Other programs' descriptions of a vehicle, read as drafts of an airframe."""
