"""Reads and operates pages in Chromium."""
