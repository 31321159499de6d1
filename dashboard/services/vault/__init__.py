"""Encrypted secrets and login state."""
