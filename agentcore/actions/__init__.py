"""Every action, declared once. Importing this package fills the registry."""

from agentcore.actions import (  # noqa: F401
    choices,
    diagnostics,
    editing,
    fields,
    files,
    interaction,
    keys,
    navigation,
    reading,
    scripting,
    scrolling,
    storage,
    task,
    uploads,
    waiting,
)
