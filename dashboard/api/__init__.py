"""The JSON API. docs/api.md is its contract."""
