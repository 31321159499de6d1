"""Skills, their versions and their runs."""
