"""Grants, shares, spends and revokes allowances."""
