"""A trace as one HTML file that stands alone, written entry by entry."""

import heapq
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.template.loader import get_template, render_to_string
from django.utils.safestring import SafeString

from agentcore.llm.model import data_url
from dashboard.lib.spools import Spool, chunks
from dashboard.models import Event, Session
from dashboard.presenters import trace
from dashboard.presenters.changes import without_repeats
from dashboard.presenters.whole_trace import ROWS_AT_ONCE, WholeTrace
from dashboard.services.records import changes, pictures

_MOST_PICTURE_BYTES = 100 * 2**20
_GAP = SafeString("<!-- gap -->")  # where a list goes. No text can look like it, since text is escaped


class _Steps:
    """The steps with their pictures, for as long as there is room."""

    def __init__(self, whole: WholeTrace) -> None:
        self._whole = whole
        self.room = _MOST_PICTURE_BYTES

    def __iter__(self) -> Iterator[dict[str, Any]]:
        files = pictures.SessionFiles(self._whole.session, with_pictures=True)
        for step in self._whole.steps(files, "event__seq"):
            views = trace.views(step, files)
            for view in views:
                content = files.read(view["name"]) if self.room > 0 else None
                view["source"] = content and data_url(content)
                self.room -= len(content or b"")
            yield step | {"views": views}


def _rendered(template_name: str, session: Session, name: str, items: Iterator[Any]) -> Spool:
    template = get_template(template_name)
    return Spool(template.render({"session": session, "standalone": True, name: each}).encode() for each in items)


def write(session: Session) -> Spool:
    steps = _Steps(whole := WholeTrace(session))
    story = whole.events.filter(type__in=("message", "result", "notice", "state"))
    told = map(Event.as_json, story.iterator(ROWS_AT_ONCE))
    in_order = heapq.merge(steps, told, key=lambda entry: entry["seq"])
    entries = _rendered("dashboard/report_entry.html", session, "entry", iter(in_order))
    released = without_repeats(changes.each_write(session.pk, before=whole.last_seq + 1))
    writes = _rendered("dashboard/changes_item.html", session, "write", released)
    context = {"session": session, "cut": steps.room <= 0, "has_writes": any(chunks(writes)), "gap": _GAP}
    head, middle, end = render_to_string("dashboard/report.html", context).encode().split(_GAP.encode())
    return Spool(chain([head], chunks(writes), [middle], chunks(entries), [end]))
