"""Lays a PDF out as an HTML page: a picture of each of its pages, with the text in place behind it."""

import asyncio
import contextlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from agentcore.browser.chromium.environment import PYTHON, inherited
from agentcore.text import clean

Line = tuple[str, float, float, float, float]
_RENDERER = Path(__file__).with_name("renderer.py")
_RENDER_SECONDS = 20
_renderers = ThreadPoolExecutor(2)
_STYLE = """
body { margin: 0; background: #e5e7eb; color: #111827; font: 14px/1.4 system-ui, sans-serif }
header, h2 { max-width: 900px; margin: 8px auto; padding: 0 8px; font: inherit }
@media (max-height: 400px) { header { font-size: 10px; margin: 2px auto } }
section { position: relative; max-width: 900px; margin: auto; background: white; container-type: size }
section p { position: absolute; margin: 0; line-height: 1; white-space: nowrap; text-align-last: justify }
img { position: absolute; inset: 0; width: 100%; height: 100%; pointer-events: none }
"""


@dataclass(frozen=True)
class Layout:
    """What the renderer found. A long PDF has `sizes` and `texts` only for its first pages."""

    problem: str = ""
    count: int = 0
    sizes: list[tuple[float, float]] = field(default_factory=list)
    texts: list[list[Line]] = field(default_factory=list)
    first_picture: str = ""

    def describe(self, path: str) -> str:
        """Say what the file is, where it is, and how to read it."""
        if self.problem:
            return f"A PDF, saved as {path}. It cannot be read: {self.problem}."
        what = f"A PDF of {self.count} page{'s' * (self.count != 1)}, saved as {path}."
        if not any(self.texts):
            return f"{what} It has pictures and no text: read_file shows each page as one part."
        rest = f", also those after page {len(self.texts)}, whose text no snapshot has"
        return f"{what} read_file gives each page as one part{rest if len(self.texts) < self.count else ''}."


async def render(file: Path, *page_number: int) -> bytes:
    """Run renderer.py. Returns nothing if it fails or takes too long."""

    def run() -> bytes:
        command = [sys.executable, "-P", str(_RENDERER), str(file), *map(str, page_number)]
        with contextlib.suppress(subprocess.SubprocessError):
            env = inherited(*PYTHON)
            return subprocess.run(command, capture_output=True, check=True, timeout=_RENDER_SECONDS, env=env).stdout
        return b""

    return await asyncio.get_running_loop().run_in_executor(_renderers, run)


async def lay_out(file: Path) -> Layout:
    output = await render(file)
    return Layout(**json.loads(output)) if output else Layout("it is damaged or too complex")


def as_html(name: str, heading: str, layout: Layout, pictures_at: str = "") -> str:
    """The page. The first picture is part of it, and the others load from `pictures_at` as they come into view."""
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>{escape(name)}</title><link rel="icon" href="data:,">',
        f"<style>{_STYLE}</style><header>{escape(heading)}</header>",
    ]
    for number, (width, height) in enumerate(layout.sizes, 1):
        lines = layout.texts[number - 1] if number <= len(layout.texts) else []
        first = f'decoding="sync" src="data:image/jpeg;base64,{layout.first_picture}"' if number == 1 else ""
        source = first or f'loading="lazy" src="{pictures_at}/{number}"'
        parts += [
            f"<h2>Page {number} of {layout.count}</h2>" if layout.count > 1 else "",
            f'<section id="page={number}" style="aspect-ratio: {width} / {height}">',
            *map(_line, lines),
            f'<img alt="" {source}></section>',
        ]
    return clean("".join(parts))


def _line(line: Line) -> str:
    text, left, top, width, height = line
    # The type is kept small enough to stay behind the picture, whatever font the PDF has.
    size = f"max(2px, min({height}cqh, {1.6 * width / len(text):.2f}cqw))"
    box = f"left: {left}%; top: {top}%; width: {max(width, 1)}%; height: {max(height, 1)}%"
    return f'<p style="{box}; font-size: {size}">{escape(text)}</p>'
