"""Proving or refuting a property of a ReLU network."""
