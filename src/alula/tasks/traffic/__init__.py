"""Keeping aircraft apart."""
