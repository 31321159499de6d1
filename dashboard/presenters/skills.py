"""Skills and their runs, as JSON and for the screens."""

import difflib
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum

from agentcore.skills.definition import Definition
from agentcore.skills.host import Progress
from dashboard.models import Release, Skill, SkillJob, SkillRun, SkillVersion
from dashboard.services.records import drafts

_NO_RUNS = {"runs": 0, "succeeded": 0, "repaired": 0, "success_rate": None, "saved_ms": 0, "saved_tokens": 0}


def figures(skills: list[Skill]) -> dict[int, dict[str, Any]]:
    """Run counts and savings, by skill. A successful run saves what the recording took, less what it took itself."""
    won = Q(state="succeeded")
    started = SkillRun.objects.filter(job__skill__in=skills, version__isnull=False)
    ended = started.exclude(state__in=SkillRun.UNDER_WAY)
    totals = ended.values("job__skill").annotate(
        runs=Count("pk"),
        succeeded=Count("pk", filter=won),
        repaired=Count("pk", filter=Q(repairs__gt=0)),
        saved_ms=Sum(F("version__baseline_ms") - F("milliseconds"), filter=won, default=0),
        saved_tokens=Sum(F("version__baseline_tokens") - F("tokens"), filter=won, default=0),
    )
    found: dict[int, dict[str, Any]] = {skill.pk: dict(_NO_RUNS) for skill in skills}
    rows: list[Any] = list(totals)
    for row in rows:
        saved = {name: max(0, int(row[name])) for name in ("saved_ms", "saved_tokens")}
        found[row.pop("job__skill")] = row | saved | {"success_rate": row["succeeded"] / row["runs"]}
    return found


def difference(old: Definition, new: Definition) -> list[str]:
    """Every line, each starting with "+ ", "- " or two spaces."""
    before, after, lines = old.lines(), new.lines(), []
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        lines += [("  " if change == "equal" else "- ") + line for line in before[start:end]]
        lines += [f"+ {line}" for line in after[new_start:new_end] if change != "equal"]
    return lines


def version(row: SkillVersion, *, whole: bool = False) -> dict[str, Any]:
    about = {name: getattr(row, name) for name in ("origin", "parent", "note", "author", "created_at")}
    brief = {"key": row.skill.key, "version": row.number, **about}
    if not whole:
        return brief
    parent = row.skill.versions.filter(number=row.parent or 0).first()
    if parent and drafts.is_private(parent) and not drafts.is_private(row):  # the difference would show what was cut
        parent = None
    return brief | {
        "definition": row.content,
        "parameters": [each.model_dump() for each in row.definition.parameters],
        "steps": list(map(str, row.definition.steps)),
        "writes": [rule.model_dump() for rule in row.definition.writes],
        "diff": difference(parent.definition, row.definition) if parent else None,
    }


def release(row: Release) -> dict[str, Any]:
    about = {"released_by": row.released_by, "rules": row.live_rules, "rules_until": row.rules_until}
    return {"key": row.version.skill.key, "version": row.version.number, "release_id": row.pk, **about}


def skill(row: Skill, counted: dict[str, Any]) -> dict[str, Any]:
    released = row.active and row.active.version.definition
    return {
        "key": row.key,
        "release": row.active and release(row.active),
        "description": released.description if released else "",
        "parameters": [each.model_dump() for each in released.parameters] if released else [],
        **counted,
    }


def run(row: SkillRun, job: SkillJob) -> dict[str, Any]:
    progress = Progress(**row.progress)
    at_a_step = row.state in ("running", "stopped", "unsure") and row.version_id and job.session_id
    return {
        "run_id": row.pk,
        "row": row.row,
        "state": row.state,
        "params": job.shown(row.given),
        "outputs": progress.outputs,
        "error": row.error,
        "held": row.held if row.state in ("held", "skipped") else "",
        "step": progress.done + 1 if at_a_step else None,
        "trace_step": next((each["step"] for each in reversed(progress.results) if each["step"]), None),
        "duration_ms": row.milliseconds,
        "repairs": row.repairs,
    }


def runs(rows: QuerySet[SkillRun], job: SkillJob) -> list[dict[str, Any]]:
    return [run(row, job) for row in rows]


def job(row: SkillJob) -> dict[str, Any]:
    return {
        "job_id": row.pk,
        "skill_key": row.skill.key,
        "release_id": row.release_id,
        "session_id": row.session_id,
        "file_name": row.file_name,
        "notes": row.notes,
        "counts": dict(row.runs.values_list("state").annotate(Count("pk")).order_by("state")),
        "created_at": row.created_at,
    }
