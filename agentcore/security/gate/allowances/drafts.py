"""Drafts a line from a real request, for "Allow more like this"."""

from collections.abc import Callable, Mapping

from pydantic import BaseModel

from agentcore.security.gate.allowances.lines import (
    LONGEST_ADDRESS,
    LONGEST_NAME,
    LONGEST_VALUE,
    Limit,
    Line,
    Total,
)
from agentcore.security.gate.allowances.reading import Reading, SentField
from agentcore.security.gate.calls import path_pattern, spell_names
from agentcore.security.network.sites import origin_of
from agentcore.text import shorten

MaskField = Callable[[SentField], str]
MaskText = Callable[[str], str]


class DraftField(BaseModel):
    """A field of the request. `limit` holds it to what was sent, and is None where nothing can."""

    name: str
    label: str  # on the page, or else its name
    value: str
    changed: bool = False  # by the agent
    masked: bool = False  # `value` is not all that was sent, so no limit can be made of it
    limit: Limit | None = None


class Draft(BaseModel):
    method: str
    url: str
    url_for_any_id: str = ""  # with `*` for each id, if the path has one
    operation: str | None = None
    fields: list[DraftField] = []

    def line(
        self,
        max_count: int,
        limits: Mapping[str, Limit] | None = None,
        total: Total | None = None,
        *,
        any_id: bool = False,
    ) -> Line:
        """Make the line, with `limits` by the fields' names and all else fixed. Raises `ValueError`."""
        fields = {}
        for each in self.fields:
            if (limit := (limits or {}).get(each.name, each.limit)) is None:
                raise ValueError(f"{each.label}: its value is hidden, so it cannot be fixed. Choose a limit for it.")
            fields[each.name] = limit
        return Line(
            method=self.method,
            url=(any_id and self.url_for_any_id) or self.url,
            operation=self.operation,
            max_count=max_count,
            fields=fields,
            total=total,
            labels={each.name: each.label for each in self.fields if each.label != each.name} or None,
        )


def _field(sent: SentField, mask_field: MaskField, mask: MaskText) -> DraftField:
    shown = shorten(mask_field(sent), LONGEST_VALUE)
    masked = shown != sent.value
    limit: Limit | None
    if sent.secret:
        limit = Limit(equals=sent.secret)
    elif masked or (sent.varies and not sent.changed):
        limit = None if sent.changed else Limit(unchanged=True)
    else:
        limit = Limit(equals=sent.value)
    label = shorten(mask(sent.label), LONGEST_NAME) or sent.name
    return DraftField(name=sent.name, label=label, value=shown, changed=sent.changed, masked=masked, limit=limit)


def draft_of(reading: Reading, mask_field: MaskField, mask: MaskText) -> Draft | None:
    """Draft the line for a call. None if no line could cover it, or if one would store a secret."""
    call, fields = reading.call, [each for each in reading.fields if not each.is_token]
    origin, names = origin_of(call.url), [each.name for each in fields]
    url, operation = origin + call.path.replace("*", "%2A"), spell_names(call.names) if call.header_names else None
    if call.unreadable or call.has_two_methods or len(call.members) > 1 or len(set(names)) < len(names):
        return None
    if len(url) > LONGEST_ADDRESS or any(len(name) > LONGEST_NAME for name in names):
        return None
    if any(mask(text) != text for text in (url, operation or "", *names)):
        return None
    try:
        Line(method=call.method, url=url, operation=operation, max_count=1)
    except ValueError:  # a method that no line takes
        return None
    for_any_id = origin + path_pattern(call.path)
    return Draft(
        method=call.method,
        url=url,
        url_for_any_id=for_any_id if for_any_id != url else "",
        operation=operation,
        fields=[_field(each, mask_field, mask) for each in fields],
    )
