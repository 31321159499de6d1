"""Stored permits (known reads and rules), which let calls pass without an approval."""
