"""Users' tables of numbers: their text, their columns and their units."""
