"""Workspaces."""

from agentcore.workspace import MAX_FILE_BYTES, Workspace
from dashboard.access import Refused
from dashboard.config import load_config


def workspace_of(session_id: str) -> Workspace:
    return Workspace(load_config().folder / "workspaces" / session_id)


def attach(session_id: str, attachments: list[tuple[str, bytes]]) -> list[str]:
    """Returns their paths. Nothing that is there already is overwritten."""
    if large := next((name for name, content in attachments if len(content) > MAX_FILE_BYTES), None):
        raise Refused(413, f"{large} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    workspace, paths = workspace_of(session_id), []
    for name, content in attachments:
        (path := workspace.reserve("attachments", name)).write_bytes(content)
        paths.append(workspace.spell(path))
    return paths
