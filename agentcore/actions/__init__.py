"""Every action, declared once. Importing this package fills the registry."""

from agentcore.actions import (  # noqa: F401
    choices,
    diagnostics,
    editing,
    exports,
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
