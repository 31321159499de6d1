"""Reading and working pages in Chromium."""
