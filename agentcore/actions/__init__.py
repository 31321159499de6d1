"""Every action, declared once. Importing this package fills the registry."""

from agentcore.actions import (  # noqa: F401
    diagnostics,
    fields,
    files,
    interaction,
    navigation,
    reading,
    scripting,
    storage,
    task,
    waiting,
)
