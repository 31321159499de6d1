"""Skills: making, releasing and running them."""
