"""The HTTP methods that only read, shared by the browser and the gate."""

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
