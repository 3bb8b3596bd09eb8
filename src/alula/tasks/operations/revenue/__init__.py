"""Seat control: which fares to offer, on one leg or a network."""
