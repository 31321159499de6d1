"""Allowances: so many writes of a kind may go unasked, within limits on their values. All of it is pure."""
