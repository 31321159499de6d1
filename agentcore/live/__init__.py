"""The live view: people watch a session's browser, and can take its controls."""
