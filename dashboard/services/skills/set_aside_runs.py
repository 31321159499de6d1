"""Keeps a skill's run in its place while the session is set aside for a card, and applies a late no to it."""

from typing import Any

from django.db import transaction

from agentcore.skills.host import Progress, Run
from agentcore.text import clean
from dashboard.models import Session, SkillJob, SkillRun
from dashboard.services.skills import runs


def _job_of(session_id: str) -> SkillJob | None:
    return SkillJob.objects.filter(pk__in=Session.objects.filter(pk=session_id).values("job_id")).first()


def _stop(row: SkillRun, why: str) -> None:
    progress = Progress(**row.progress)
    row.state = "unsure" if progress.has_unfinished_write else "stopped"
    row.error = clean(f"Step {progress.done + 1}: {why}")
    row.save(update_fields=["state", "error"])


def _choose_start(row: SkillRun) -> None:
    """Start after the last write, even if earlier input may be lost: only the approved request goes unasked."""
    progress = Progress(**row.progress)
    if progress.fresh_start is None:
        row.progress = progress.model_copy(update={"landing": progress.after_write}).model_dump()
        row.save(update_fields=["progress"])


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Log listener: queue the run that was under way again. One that the agent began is the agent's to take up."""
    if kind != "state" or data.get("code") != "set_aside":
        return
    under_way = SkillRun.objects.filter(job__session_id=session_id, state="running")
    under_way.filter(job=_job_of(session_id)).update(state="queued")
    for row in under_way:
        _stop(row, "The task was set aside for a card.")


@transaction.atomic
def take_up(session_id: str, denial: str, *, abandon: bool) -> tuple[str, list[Run]]:
    """Return the id of the job that was set aside, if any, and its finished runs. A `denial` stops the one at hand."""
    if not (job := _job_of(session_id)):
        return "", []
    queued = job.runs.filter(state="queued").order_by("row")
    if row := queued.exclude(version=None).first():
        if denial:
            _stop(row, denial)
        else:
            _choose_start(row)
    if abandon:
        runs.abandon(job.pk, "A message to the agent came first.")
    about = {"key": job.skill.key, "release_id": job.release_id, "definition": job.release.version.definition}
    ended = job.runs.filter(state__in=("succeeded", "stopped", "unsure")).exclude(version=None).order_by("row")
    return job.pk, [
        Run(**about, version=job.release.version.number, values={}, **row)
        for row in ended.values("id", "row", "state", "error", "progress")
    ]
