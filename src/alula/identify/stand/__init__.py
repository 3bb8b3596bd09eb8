"""A motor and its propeller, from a thrust stand."""
