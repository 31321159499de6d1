"""Decides what may leave the browser. Adapters observe, `policy` decides, and the enforcer asks and records."""
