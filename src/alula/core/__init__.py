"""Vectors, the task protocol, batches of worlds, settings and errors."""

import time

IMPORTED_AT = time.time()  # before any user's class was defined
