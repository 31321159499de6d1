"""Shows workspace files as a site. As file:// pages they could read the rest of the disk."""

import html
import mimetypes
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from agentcore.browser.chromium.paused import PausedRequest
from agentcore.browser.downloads import starts_as_pdf
from agentcore.browser.pdf.viewer import PdfViewer
from agentcore.errors import ActionError
from agentcore.security.network.sites import origin_of
from agentcore.workspace import Workspace

WORKSPACE_ORIGIN = "https://workspace.invalid"


def address_of(path: Path, workspace: Workspace) -> str:
    parts = "/".join(map(quote, path.relative_to(workspace.folder).parts))
    return f"{WORKSPACE_ORIGIN}/{parts}{'/' if parts and path.is_dir() else ''}"


def _listing(folder: Path, workspace: Workspace) -> str:
    entries = sorted(folder.iterdir(), key=lambda entry: (not entry.is_dir(), entry.name.casefold()))
    links = (
        f'<li><a href="{address_of(entry, workspace)}">{html.escape(entry.name)}{"/" * entry.is_dir()}</a>'
        for entry in entries
    )
    name = html.escape(workspace.spell(folder))
    head = f"<!doctype html><title>{name}</title><body style='font: 15px/1.7 system-ui'>"
    return f"{head}<h1>{name}</h1><ul>{''.join(links)}</ul>"


async def serve_workspace(request: PausedRequest, workspace: Workspace, pdfs: PdfViewer) -> None:
    """Serve a file or folder, but only to a tab's navigation or a workspace page, so that no site can read it."""
    opened = request.top_level and request.resource == "Document"
    if not (opened or origin_of(request.headers.get("referer", "")) == WORKSPACE_ORIGIN):
        return
    try:
        spelt = unquote(urlsplit(request.url).path).lstrip("/") or "."
        if (folder := workspace.path(spelt)).is_dir():
            if not (folder / "index.html").is_file():
                await request.fulfil(200, _listing(folder, workspace).encode(), "text/html; charset=utf-8")
                return
            spelt += "/index.html"
        file = workspace.existing(spelt)
    except ActionError as error:
        await request.fulfil(404, str(error).encode())
        return
    kind, content = mimetypes.guess_type(file.name)[0] or "text/plain", file.read_bytes()
    if request.is_to_be_shown and (kind == "application/pdf" or starts_as_pdf(content)):
        await pdfs.show(request, file)
    else:
        await request.fulfil(200, content, f"{kind}; charset=utf-8" if kind == "text/plain" else kind)
