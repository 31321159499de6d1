"""Where the browser may connect, and the listener that holds it to that."""
