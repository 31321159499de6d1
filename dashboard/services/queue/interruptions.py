"""Reports on a session that was interrupted: the writes that it sent, and the page to go back to."""

import re

from agentcore.events import Notice, StateChanged, Step
from agentcore.text import shorten
from dashboard.models import Event, Session
from dashboard.services import approvals
from dashboard.services.queue import set_aside
from dashboard.services.records import changes, log

_MOST_LISTED = 20
_MOST_FIELDS = 3
_MASK = re.compile(r"[•…]|\{\{")  # where the log's address differs from the real one


def _line(write: changes.Write) -> str:
    edited = ", ".join(f"{each['label']}: {shorten(each['after'], 40)}" for each in write.changes[:_MOST_FIELDS])
    return f"{write.method} {shorten(write.url, 200)}{f' ({edited})' if edited else ''}. {write.fate}"


def _report(cause: str, writes: list[changes.Write], *, was_asking: bool) -> str:
    opening = f"{cause} What was still waiting for approval was not sent." if was_asking else cause
    sent = _sent_before(writes)
    return f"{opening}\n{sent}" if sent else f"{opening} No write had been sent."


def _sent_before(writes: list[changes.Write]) -> str:
    if not (sent := [write for write in writes if write.outcome != "not sent"]):
        return ""
    in_doubt = [write for write in sent if write.outcome == "unknown"]
    lines = [f"{len(sent)} {'write was' if len(sent) == 1 else 'writes were'} sent before that. Do not repeat any."]
    if in_doubt:
        these = "this write" if len(in_doubt) == 1 else f"these {len(in_doubt)} writes"
        lines.append(f"It is not known whether {these} took effect. Check on the site before anything is sent again:")
        lines += map(_line, in_doubt[-_MOST_LISTED:])
    if answered := [write for write in sent if write.outcome == "answered"]:
        lines.append("Answered:" if len(answered) <= _MOST_LISTED else f"Answered, the last {_MOST_LISTED}:")
        lines += map(_line, answered[-_MOST_LISTED:])
    return "\n".join(lines)


def _record_unfinished_steps(session: Session, writes: list[changes.Write]) -> list[int]:
    """Add to the trace each step that sent a write but was never recorded. Returns their numbers."""
    numbers = {write.step for write in writes if write.step}
    missing = sorted(numbers - set(session.steps.filter(number__in=numbers).values_list("number", flat=True)))
    for number in missing:
        own = [write for write in writes if write.step == number]
        begun = session.events.filter(type="action", data__step=number).first()
        step = Step(
            step=number,
            source=begun.data["source"] if begun else "command",
            summary=begun.data["summary"] if begun else own[0].action,
            result="\n".join(["Interrupted before it finished. It had released:", *map(_line, own[:_MOST_LISTED])]),
            exit_code=1,
            cut_short=True,
            url=session.url,
        )
        log.append(session.pk, step.model_dump())
    return missing


def record(session: Session, cause: str, after: int) -> None:
    """Record an interruption, or set the run aside if its card outlasts that.

    The last owner must be fenced off; `after` is the last event before its lease.
    """
    lasting = set_aside.outlasting(session, after)
    ended = session.approvals.exclude(pk__in=[each.pk for each in lasting])
    was_asking = session.pending_approvals > sum(each.status == "pending" for each in lasting)
    approvals.close_pending(ended, "withdrawn", "", cause)
    unused = ended.filter(status="approved", used_at=None)
    for approval_id in (unused.exclude(hold="resumed") if lasting else unused).values_list("pk", flat=True):
        approvals.void(approval_id, cause)
    recent = changes.writes(session.pk, after)
    unfinished = _record_unfinished_steps(session, recent)
    if any(each.hold != "aside" for each in lasting):
        set_aside.record(session, lasting, _sent_before(changes.writes(session.pk, changes.task_start(session.pk))))
        return
    if session.state in ("running", "paused") and not lasting:
        account = _report(cause, changes.writes(session.pk, changes.task_start(session.pk)), was_asking=was_asking)
        log.append(session.pk, StateChanged(state="interrupted", reason=account).model_dump())
        return
    # Every command but the last has already been answered.
    last_step = session.steps.order_by("number").values_list("number", flat=True).last()
    last_is_in_doubt = any(each.step == last_step and each.outcome == "unknown" for each in recent)
    if unfinished or last_is_in_doubt or was_asking:
        account = _report(cause, recent, was_asking=was_asking)
        log.append(session.pk, Notice(kind="info", text=f"Interrupted. {account}", interruption=account).model_dump())


def latest(session_id: str) -> str:
    """The report of the last interruption, if nothing has happened since."""
    event = Event.objects.filter(session_id=session_id).order_by("seq").last()
    if event and event.type == "state" and event.data["state"] == "interrupted":
        return str(event.data["reason"])
    return str(event.data.get("interruption", "")) if event else ""


def page_to_return_to(session_id: str, after: int, address: str | None) -> str | None:
    """The page to reopen, or None if unknown. `address` is the browser's last one, or None to rely on the log.

    A page that is the answer to a write is passed over for the one before it: loading it could send the write again.
    """
    visited: list[str] = []
    written: set[str] = set()
    events = Event.objects.filter(session_id=session_id, seq__gt=after, type__in=("step", "write"))
    for kind, data in events.order_by("seq").values_list("type", "data"):
        if kind == "step":
            visited.append(data["url"])
        elif data["method"] == "GET" or data["url"] not in (each.partition("#")[0] for each in visited):
            written.add(data["url"])
    masked = tuple(url[: found.start()] for url in written if (found := _MASK.search(url)))
    pages = visited if address is None else [*visited, address]
    harmless = (each for each in reversed(pages) if not (each.partition("#")[0] in written or each.startswith(masked)))
    return next(harmless, "" if pages else None)
