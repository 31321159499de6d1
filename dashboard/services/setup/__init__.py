"""The installation's model, prices and browser."""
