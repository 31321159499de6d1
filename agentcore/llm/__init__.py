"""The interface to language models, and its implementations."""
