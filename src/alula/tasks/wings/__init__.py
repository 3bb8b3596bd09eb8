"""Tasks for fixed wings and winged tilt-rotors."""
