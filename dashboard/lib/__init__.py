"""Helpers that know nothing of Pilothouse's domain."""
