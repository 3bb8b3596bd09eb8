"""From a pilot's trace to code for the flight controller."""
