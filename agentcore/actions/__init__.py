"""Every action, declared once. Importing this package fills the registry."""

from agentcore.actions import fields, files, interaction, navigation, reading, scripting, storage, task, waiting

__all__ = ["fields", "files", "interaction", "navigation", "reading", "scripting", "storage", "task", "waiting"]
