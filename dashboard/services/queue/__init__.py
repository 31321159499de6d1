"""Gives each session to a worker, and takes it back."""
