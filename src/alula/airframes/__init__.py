"""The airframe file, its presets, and what a layout of rotors can do."""
