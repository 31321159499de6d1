"""A session's log, and what is stored beside it."""
