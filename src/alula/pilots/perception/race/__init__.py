"""Racing: a line through the gates, the pilots that fly it, and the filter that keeps them on the map."""
