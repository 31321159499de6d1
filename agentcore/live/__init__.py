"""The browser as people watch and work it."""
