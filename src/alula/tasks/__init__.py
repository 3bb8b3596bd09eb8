"""What a policy is asked to do."""
