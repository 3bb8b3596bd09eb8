"""Recipes and the training driver."""
