"""Every write to the database: commit, then publish."""
