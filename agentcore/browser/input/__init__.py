"""Operates a page with the mouse and the keyboard."""
