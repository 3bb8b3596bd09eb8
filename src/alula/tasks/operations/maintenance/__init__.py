"""A fleet's A- and C-checks, within its limits and its hangar."""
