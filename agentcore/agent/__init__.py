"""The observe, decide, act loop."""
