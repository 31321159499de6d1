"""Tokens, invitations, limits and the audit record."""
