"""Evidence that a policy flies."""
