"""Where a mission flies: sites, their files, and the shortest ways across them."""
