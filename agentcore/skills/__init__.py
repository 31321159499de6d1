"""Skills: steps that are recorded once, and replayed without a model."""
