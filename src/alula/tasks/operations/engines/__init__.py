"""When to change an engine, from its sensors."""
