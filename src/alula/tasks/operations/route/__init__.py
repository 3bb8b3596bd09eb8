"""A route and its flight levels, through uncertain wind and moving storms."""
