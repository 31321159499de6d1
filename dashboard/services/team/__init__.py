"""People, tokens and what they may use."""
