"""Starts sessions, gives them work and deletes them."""
