"""Browser agents behind a gate. A library: it imports no Django."""
