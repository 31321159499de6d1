"""Makes a draft skill from part of a session's log."""

import contextlib
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from agentcore import events
from agentcore.errors import NotUnderstood
from agentcore.skills.compiler import compile_skill
from agentcore.skills.definition import Definition
from agentcore.stored_events import with_facts
from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Event, Execution, Session, SkillVersion
from dashboard.services.records import titles
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import versions

_BY_HAND = "Somebody took the controls during this run. What they did by hand is not among the steps."
_RECENT_LESSONS = 20


@dataclass(frozen=True)
class Lesson:
    session: Session
    origin: str
    description: str
    recorded: list[events.Step | events.WriteReleased]
    note: str = ""
    task: str = ""  # its whole text, if the description is not that

    @property
    def definition(self) -> Definition:
        try:
            made = compile_skill(self.recorded, self.description, self.task)
        except NotUnderstood as error:
            raise Refused(400, str(error)) from None
        # The text of a task in which a password was typed may contain that password.
        may_leak = self.origin == "agent" and any(each.sensitive for each in made.parameters)
        return made.model_copy(update={"description": ""}) if may_leak else made


def _recorded(rows: QuerySet[Event]) -> list[events.Step | events.WriteReleased]:
    kept = rows.filter(type__in=("step", "write")).order_by("seq")
    kinds = {"step": events.Step, "write": events.WriteReleased}
    return [kinds[row.type](**with_facts(row.type, row.data)) for row in kept]


def of_execution(execution_id: str, who: Principal) -> Lesson:
    execution = or_404(
        who.without_private(Execution.objects.filter(pk=clean(execution_id))).first(), "There is no such execution."
    )
    session = lifecycle.seen_by(who, execution.session_id)
    if not execution.learn:
        raise Refused(400, "That execution was not run with `learn`, so its targets were not kept.")
    numbers = [each["step"] for each in execution.results if each["step"]]
    places = list(session.steps.filter(number__in=numbers).values_list("event__seq", flat=True)) or [0]
    before = session.events.filter(type="step", seq__lt=min(places)).order_by("seq").last()
    recorded = _recorded(session.events.filter(seq__gt=before.seq if before else 0, seq__lte=max(places)))
    own = [each for each in recorded if not isinstance(each, events.Step) or each.step in numbers]
    return Lesson(session, "commands", execution.description, own)


def _endings(session: Session) -> QuerySet[Event]:
    return session.events.order_by("seq").filter(Q(type="result") | Q(type="lesson", data__state="finished"))


def of_session(session_id: str, who: Principal, seq: int | None = None) -> Lesson:
    """The lesson of the task or the demonstration that ended with the event `seq`, or else of the latest."""
    session = lifecycle.seen_by(who, session_id)
    log = session.events.order_by("seq")
    endings = _endings(session)
    if not (end := (endings.filter(seq=seq) if seq else endings).last()):
        raise Refused(409, "Only a task that was completed, or a demonstration, can become a skill.")
    before = log.filter(seq__lt=end.seq)
    if end.type == "lesson":
        start = before.filter(type="lesson").last()
        return Lesson(session, "demonstration", "", _recorded(before.filter(seq__gt=start.seq if start else end.seq)))
    task = before.filter(type="message", data__starts_task=True).last()
    if not task or before.filter(type="result", seq__gt=task.seq).exists():
        raise Refused(409, "That was the replay of a skill, and not a task.")
    recorded = _recorded(before.filter(seq__gt=task.seq))
    steps = [each for each in recorded if isinstance(each, events.Step)]
    by_hand = any(step.source == "operator" and not step.actions for step in steps)
    own = [each for each in recorded if not isinstance(each, events.Step) or each.source not in ("command", "mcp")]
    note = _BY_HAND if by_hand else ""
    return Lesson(session, "agent", " ".join(task.data["text"].split())[:300], own, note, task.data["text"])


def latest_with_steps(session_id: str, who: Principal) -> tuple[int, Definition] | None:
    """The last of a session's recent lessons that can become a skill, with the `seq` of its end."""
    for seq in _endings(lifecycle.seen_by(who, session_id)).reverse().values_list("seq", flat=True)[:_RECENT_LESSONS]:
        with contextlib.suppress(Refused):
            return seq, of_session(session_id, who, seq).definition
    return None


def save(lesson: Lesson, key: str, who: Principal, description: str | None = None) -> SkillVersion:
    who.require("run")
    # A demonstration has no task but the description that it is saved with.
    definition = replace(lesson, task=lesson.task or lesson.description or description or "").definition
    if description is not None:
        definition = Definition.model_validate(dict(definition) | {"description": description})
    steps = [each for each in lesson.recorded if isinstance(each, events.Step)]
    milliseconds = sum(step.model_ms + (step.browser_ms if step.verdict in ("", "passed") else 0) for step in steps)
    tokens = sum(step.usage.input_tokens + step.usage.output_tokens for step in steps if step.usage)
    source = {"origin": lesson.origin, "author": who.name, "note": lesson.note, "session": lesson.session}
    version = versions.add_version(key, definition, **source, baseline_ms=milliseconds, baseline_tokens=tokens)
    if lesson.origin == "demonstration":
        titles.name_after_skill(lesson.session.pk, version.skill.key)
    return version
