"""A small shop, and a scripted model that orders from it."""
