"""Hardships that any control task can switch on: in the air, on the vehicle and in its sensors."""
