"""Template tags that draw the parts of a card. Where they leave something out, they say so."""

import json
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agentcore.security.gate.cards import RequestCard
from agentcore.security.gate.masking import nested_json
from dashboard.presenters import allowances, diffs, missed_limits, votes
from dashboard.services.team.agreements import Permission

register = template.Library()
register.filter(missed_limits.missed_limit)
register.filter(missed_limits.plain_reason)
register.filter(allowances.line_facts)
register.inclusion_tag("dashboard/card_votes.html", name="card_votes")(votes.of_card)
_LONGEST_VALUE = 1500
_MOST_ROWS = 150
_DEEPEST = 12
_EMPTY = format_html("<i>{}</i>", "empty")
_TAGS = {"removed": "<del>{}</del>", "added": "<ins>{}</ins>", "gap": '<span class="gap">{}</span>', "same": "{}"}


class _Drawing:
    """Renders values as HTML. With a `whole_url`, long ones are cut and link to it; without, nothing is cut."""

    def __init__(self, whole_url: str) -> None:
        self._whole_url = whole_url
        self._rows = 0

    def more(self, count: int, what: str) -> SafeString:
        return format_html(' <a href="{}">{} more {}</a>', self._whole_url, f"{count:,}", what)

    def text(self, text: str) -> SafeString:
        if self._whole_url and len(text) > _LONGEST_VALUE:
            rest = self.more(len(text) - _LONGEST_VALUE, "characters")
            return format_html("<bdi>{}</bdi>{}", text[:_LONGEST_VALUE], rest)
        return format_html("<bdi>{}</bdi>", text) if text else _EMPTY

    def value(self, value: Any, depth: int) -> SafeString:
        if isinstance(value, str) and depth < _DEEPEST:
            value = nested_json(value) or value
        if isinstance(value, dict) and value:
            return self.rows(list(value.items()), depth + 1)
        if isinstance(value, list) and value:
            return self.rows(list(enumerate(value, 1)), depth + 1)
        return self.text(value if isinstance(value, str) else json.dumps(value))

    def rows(self, entries: list[tuple[Any, Any]], depth: int = 0) -> SafeString:
        drawn = []
        for name, value in entries:
            if self._whole_url and self._rows >= _MOST_ROWS:
                break
            self._rows += 1
            drawn.append((name, self.value(value, depth)))
        rest = self.more(len(entries) - len(drawn), "fields") if len(drawn) < len(entries) else ""
        fields = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", drawn)
        return format_html('<dl class="fields">{}</dl>{}', fields, rest)


@register.simple_tag
def change(before: str, after: str, whole_url: str = "") -> SafeString:
    """Before → after, or for a long text each change with its context."""
    drawing = _Drawing(whole_url)
    if diffs.is_short(before, after):
        old = format_html("<del>{}</del>", drawing.text(before)) if before else _EMPTY
        new = format_html("<ins>{}</ins>", drawing.text(after)) if after else _EMPTY
        return format_html('{} <span class="gap">→</span> {}', old, new)
    parts = diffs.diff(before, after)
    shown = parts[:_MOST_ROWS] if whole_url else parts
    html = format_html_join("", "{}", ([format_html(_TAGS[part.kind], drawing.text(part.text))] for part in shown))
    left_out = sum(part.kind in ("added", "removed") for part in parts[len(shown) :])
    return format_html("{}{}", html, drawing.more(left_out, "changes") if left_out else "")


@register.simple_tag
def request_fields(request: RequestCard, whole_url: str = "") -> SafeString:
    """Render a request's body. JSON stays nested, so that a discount stays with its item. The URL shows the query."""
    drawing = _Drawing(whole_url)
    if request.document is not None:
        return drawing.value(request.document, 0)
    return drawing.rows([(field.name, field.value) for field in request.fields]) if request.fields else SafeString()


@register.inclusion_tag("dashboard/agreement.html", takes_context=True)
def agreement(context: template.RequestContext, permission: Permission) -> dict[str, Any]:
    """Whether a stored permission waits for a second person, with the button to be that person."""
    return votes.of_permission(permission, context.request)
