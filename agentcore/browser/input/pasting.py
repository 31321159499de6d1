"""Turns text, Markdown or HTML into what a paste carries."""

import re
from dataclasses import dataclass
from html import unescape

import nh3
from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-decoration", "text-align"}
_BLOCK = r"(?:[ou]l|li|p|div|h[1-6r]|t(?:able|head|body|[rdh])|blockquote|pre)\b"


@dataclass(frozen=True)
class Clip:
    """What is pasted. Editors drop the spaces around formatted text, so those are typed: `lead` and `trail`."""

    text: str
    html: str = ""
    lead: str = ""
    trail: str = ""

    @property
    def has_blocks(self) -> bool:
        return bool(re.search(f"<{_BLOCK}", self.html))


def words_of(html: str) -> str:
    lines = re.sub(rf"<br>|(?:</?{_BLOCK}[^>]*>)+", "\n", html)
    return unescape(nh3.clean(lines, tags=set())).strip("\n")


def clip_of(source: str, form: str) -> Clip:
    """A clip has no images, since loading one would send whatever its address holds to its server."""
    source = source.replace("\r\n", "\n")
    if form == "text":
        return Clip(source)
    html = nh3.clean(
        _MARKDOWN.render(source) if form == "markdown" else source,
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes={**nh3.ALLOWED_ATTRIBUTES, "*": {"style"}},
        filter_style_properties=_STYLES,
        link_rel=None,
    )
    html = re.sub(rf"\s*\n\s*(?=</?{_BLOCK})", "", html).strip()
    is_phrase = form == "markdown" and "\n" not in source and re.fullmatch("<p>.*</p>", html)
    html = html[3:-4] if is_phrase else html
    text = source if form == "markdown" else words_of(html)
    if Clip(text, html).has_blocks:
        return Clip(text, html)
    return Clip(text, html, " " * source.startswith(" "), " " * source.endswith(" "))
