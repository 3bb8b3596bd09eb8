"""An airline's decisions: seats, ground delays, routes and maintenance."""
