"""The rules for where the browser may connect, and the proxy that enforces them."""
