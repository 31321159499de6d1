"""Tasks and skills that start by themselves."""
