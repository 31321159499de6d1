"""A trace as a filmstrip."""

from collections.abc import Container
from typing import Any

from dashboard.lib.errors import Refused
from dashboard.models import Event, Session
from dashboard.presenters import documents, timeline
from dashboard.services.records import pictures

FILM_LENGTH = 200
_MOST_EVENTS = 60
_SHOWN_TYPES = ("message", "state", "result", "notice", "lesson", "approval")


def views(step: dict[str, Any], stored: Container[str]) -> list[dict[str, Any]]:
    """The step's pictures that are still stored. Only the first can have the target marked."""
    before, after, mark = step.get("picture_before"), step["picture"], step.get("mark")
    stayed = not before and step.get("url_before") == step["url"]
    first = {"name": before, "title": "Before", "mark": mark}
    second = {"name": after, "title": "After", "mark": mark if stayed else None}
    return [view for view in (first, second) if view["name"] in stored]


def _with_views(session: Session, steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = (step.get(name, "") for step in steps for name in ("picture", "picture_before"))
    stored = pictures.still_there(session, names)
    return [step | {"views": views(step, stored)} for step in steps]


def film(session: Session, number: int) -> dict[str, Any]:
    """The page of the filmstrip that holds this step, and the steps that lead to the pages beside it."""
    first = (number - 1) // FILM_LENGTH * FILM_LENGTH + 1
    rows = session.steps.select_related("event").filter(number__range=(first, first + FILM_LENGTH - 1))
    numbers = session.steps.order_by("number").values_list("number", flat=True)
    return {
        "frames": _with_views(session, [row.as_json() for row in rows.order_by("number")]),
        "earlier": numbers.filter(number__lt=first).last(),
        "later": numbers.filter(number__gte=first + FILM_LENGTH).first(),
    }


def fragments(session: Session, events: list[Event]) -> list[str]:
    shown = (each for each in events if each.type in _SHOWN_TYPES and each.data.get("status", "pending") == "pending")
    return [html for each in shown if (html := timeline.fragment(each, session, with_changes=False)).strip()]


def one_step(session: Session, number: int) -> dict[str, Any]:
    """A step, with the events since the step before it. The last step also has those that came after it."""
    if not (number < 2**31 and (row := session.steps.select_related("event").filter(number=number).first())):
        raise Refused(404, f"This session has no step {number}.")
    log, seq = session.events.exclude(type__in=("thought", "action")).order_by("seq"), row.event.seq
    previous = log.filter(type="step", seq__lt=seq).values_list("seq", flat=True).last() or 0
    # A call can come after its step was recorded, and then names that step.
    between = log.filter(seq__gt=previous, seq__lt=seq)[:_MOST_EVENTS]
    late = log.filter(type__in=("approval", "write", "verdict"), seq__gt=seq, data__step=number)[:_MOST_EVENTS]
    events = [*(each for each in between if (each.data.get("step") or number) >= number), *late]
    following = list(log.filter(seq__gt=seq)[:_MOST_EVENTS])
    afterwards = [] if any(each.type == "step" for each in following) else following
    afterwards = [each for each in afterwards if each not in events]
    write_ids = [each.data.get("write_id", "") for each in events + afterwards if each.type == "write"]
    answers = log.filter(type="write_answer", seq__gt=previous, data__write_id__in=write_ids)
    approval_ids = [each.data["approval_id"] for each in events + afterwards if each.type == "approval"]
    asked = {each.pk: documents.asked_entry(each) for each in session.approvals.filter(pk__in=approval_ids)}
    gate = documents.gate_record(events + afterwards, asked, documents.answers_by_write(answers))
    (step,) = _with_views(session, [row.as_json() | {"gate": gate}])
    cards = [each for each in events if each.type == "approval"]
    return {
        "step": step,
        "before": fragments(session, [each for each in events if each not in cards]),
        "afterwards": fragments(session, cards + afterwards),
    }
