"""Tells people and other systems what sessions need."""
