"""Notifications, webhooks and metrics about sessions."""
