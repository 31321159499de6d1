"""Do it once, then replay it with no model."""
