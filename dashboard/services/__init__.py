"""The application's logic. Every write to the database is here: commit, then publish."""
