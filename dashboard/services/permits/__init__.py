"""Known reads and rules."""
