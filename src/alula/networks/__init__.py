"""Networks for one observation; callers batch them."""
