"""Template filters."""

from datetime import datetime

import nh3
from django import template
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince
from markdown_it import MarkdownIt

register = template.Library()
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True})
_MARKDOWN.enable(["table", "strikethrough"]).disable("image")
_TAGS = {"p", "br", "hr", "strong", "em", "s", "code", "pre", "a", "ul", "ol", "li", "blockquote"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
_STATUSES = {"approval": "Needs approval", "waiting": "Has a question"}


@register.filter
def markdown(text: str) -> SafeString:
    """Render Markdown without images. Loading one would send whatever its address holds to its server."""
    html = nh3.clean(
        _MARKDOWN.render(text),
        tags=_TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https", "mailto"},
        url_relative="deny",
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
    return mark_safe(html)


@register.filter
def status_label(status: str) -> str:
    return _STATUSES.get(status, status.capitalize())


@register.filter
def ago(moment: datetime) -> str:
    return "just now" if (timezone.now() - moment).total_seconds() < 60 else f"{timesince(moment, depth=1)} ago"


@register.filter
def duration(milliseconds: int) -> str:
    if milliseconds >= 120_000:
        return f"{milliseconds / 60_000:.0f} min"
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def dollars(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"


@register.filter
def without_scheme(url: str) -> str:
    return url.removeprefix("https://").removeprefix("http://").removesuffix("/")


@register.filter
def host_of(url: str) -> str:
    return url.split("://")[-1].partition("/")[0]


@register.filter
def path_of(url: str) -> str:
    return "/" + url.split("://", 1)[-1].partition("/")[2]
