"""Pilots of fixed wings and winged tilt-rotors."""
