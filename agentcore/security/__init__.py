"""What may leave the browser, and who has to agree first."""
