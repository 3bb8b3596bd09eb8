"""Routes over a site: flying them in the full model, checking them, and writing them for a ground station."""
