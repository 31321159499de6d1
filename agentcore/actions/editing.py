"""Actions that read and edit long or formatted text."""
