"""Tasks that fly one vehicle to its setpoints."""
