"""HTTP methods, as the browser and the gate both need to know them."""

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
