"""Tasks that are flown by sight, or at the limits of the vehicle, over a flight controller of the usual kind."""
