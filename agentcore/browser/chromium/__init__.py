"""Finds, starts and shares the browser's process."""
