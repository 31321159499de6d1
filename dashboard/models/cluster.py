"""Workers, and where sessions are placed."""
