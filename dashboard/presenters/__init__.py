"""Rows as HTML and JSON."""
