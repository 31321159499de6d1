"""Stored skills, and their jobs and runs."""
