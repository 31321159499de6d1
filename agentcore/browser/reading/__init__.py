"""Reads a page: its snapshot, its elements and their facts."""
