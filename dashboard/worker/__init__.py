"""Owns browsers. Web code reaches it only through rows and the bus."""
