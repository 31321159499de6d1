"""Answers a request for a PDF with a page that shows it. The site is asked once, by the browser itself."""

import re
from pathlib import Path
from secrets import token_hex

from agentcore.browser.chromium.paused import PausedRequest, PausedResponse
from agentcore.browser.downloads import starts_as_pdf
from agentcore.browser.network import PDF_PICTURES
from agentcore.browser.pdf import answers
from agentcore.browser.pdf.layout import Layout, as_html, lay_out, render
from agentcore.browser.tabs import Tabs
from agentcore.workspace import MAX_FILE_BYTES, Workspace

_ONLY_PICTURES = f"default-src 'none'; style-src 'unsafe-inline'; img-src data: {PDF_PICTURES}"
_PICTURE = re.compile(rf"{re.escape(PDF_PICTURES)}/(\w+)/([1-9][0-9]{{0,3}})")
_BROWSERS_OWN = ("chrome-extension://mhjfbmdgcfjbbpaeojofohoefgiehjai/", "chrome://resources/")
_REMEMBERED_LAYOUTS = 4


class PdfViewer:
    def __init__(self, tabs: Tabs, workspace: Workspace) -> None:
        self._tabs = tabs
        self._workspace = workspace
        self._files: dict[str, Path] = {}  # by a token that only the page that shows the file knows
        self._answers: dict[tuple[str, str, int], Path] = {}  # by request
        self._layouts: dict[tuple[Path, int], Layout] = {}

    async def serve(self, request: PausedRequest) -> bool:
        """Answer a request that needs no network, and return whether it was one.

        Going back to a PDF or reloading it shows the saved copy: a form or a one-time address may have made it.
        """
        if request.url.startswith(f"{PDF_PICTURES}/"):
            if (found := _PICTURE.fullmatch(request.url)) and (file := self._files.get(found[1])):
                await request.fulfil(200, await render(file, int(found[2])), "image/jpeg")
        elif request.url.startswith(_BROWSERS_OWN) and not request.top_level:
            await request.abort()  # its viewer stays closed like every internal page, and local.py takes its place
        elif request.top_level and request.is_to_be_shown and (file := self._revisited(request)):
            await self.show(request, file)
        else:
            return False
        return True

    async def take(self, request: PausedRequest, response: PausedResponse) -> None:
        """Save and show the response if it is a PDF. Any other is left as it is."""
        self._answers.pop(_key(request), None)
        headers = response.headers
        if (guess := answers.is_pdf(request.url, response.status, headers)) == "no":
            return
        content: bytes | None
        if guess == "maybe":
            if not starts_as_pdf(content := await response.peek()):
                return
        else:
            is_too_large = (answers.stated_length(headers) or 0) > MAX_FILE_BYTES
            content = None if is_too_large else await response.take(MAX_FILE_BYTES)
        name = answers.name_of(request.url, headers)
        if content is None or len(content) > MAX_FILE_BYTES:
            page = self.page_for_failure(name, f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
        elif answers.is_cut_short(content, headers):
            page = self.page_for_failure(name, "the connection broke before its end")
        else:
            file = self._answers[_key(request)] = await self._tabs.downloads.keep(name, request.url, content)
            page = await self.page_for(file, in_tab=request.top_level)
        if request.top_level and not self._tabs.holding_frame(request.frame_id):
            self._tabs.network.expect("popup", 2)
        await response.replace(response.status, _headers(answers.framing_rules(headers)), page.encode())

    async def show(self, request: PausedRequest, file: Path) -> None:
        """Answer with the page for a file of the workspace."""
        await request.replace(200, _headers({}), (await self.page_for(file, in_tab=request.top_level)).encode())

    async def page_for(self, file: Path, *, in_tab: bool) -> str:
        """The HTML that shows the file. What it is goes into the action's result too."""
        version = _version(file)
        if not (layout := self._layouts.get(version)):
            with self._tabs.network.hold():  # this time is ours, not the site's
                layout = await lay_out(file)
            self._layouts = dict([*self._layouts.items(), (version, layout)][-_REMEMBERED_LAYOUTS:])
        self._files[token := token_hex(16)] = file
        heading = layout.describe(self._workspace.spell(file))
        is_whole = in_tab and any(layout.texts) and len(layout.texts) == layout.count
        self._tabs.notes.append(f"{heading} The snapshot has its text." if is_whole else heading)
        return as_html(file.name, heading, layout, f"{PDF_PICTURES}/{token}")

    def page_for_failure(self, name: str, cause: str) -> str:
        self._tabs.notes.append(heading := f"The PDF {name} was not saved and cannot be shown: {cause}.")
        return as_html(name, heading, Layout())

    def _revisited(self, request: PausedRequest) -> Path | None:
        tab, file = self._tabs.holding_frame(request.frame_id), self._answers.get(_key(request))
        return file if file and tab and tab.revisiting and file.is_file() else None


def _version(file: Path) -> tuple[Path, int]:
    return file, file.stat().st_mtime_ns


def _key(request: PausedRequest) -> tuple[str, str, int]:
    return request.method, request.url, hash(request.body)


def _headers(framing: dict[str, str]) -> dict[str, str]:
    policy = ", ".join(filter(None, [_ONLY_PICTURES, framing.get("content-security-policy")]))
    return framing | {"content-type": "text/html; charset=utf-8", "content-security-policy": policy}
