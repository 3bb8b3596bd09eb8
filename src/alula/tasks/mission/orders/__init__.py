"""Orders in plain language: a model fills a typed plan, and all the rest is checked without it."""
