"""The worker's side of a skill's runs: taking the next one, and saving its progress."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agentcore import states
from agentcore.errors import ActionError, NotUnderstood, Superseded
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options, Progress, Run
from agentcore.text import clean, map_strings
from dashboard import bus
from dashboard.lib.errors import Refused
from dashboard.models import Execution, Session, SkillJob, SkillRun
from dashboard.services.records import search, words
from dashboard.services.skills import versions

RESUMABLE = ("ready", "stopped")


def _lock_session(session_id: str | None, epoch: int) -> None:
    """Lock the session's row, as `log.append` does, so that its worker cannot change during the transaction."""
    if not Session.objects.select_for_update(no_key=True).filter(pk=session_id, epoch=epoch).exists():
        raise Superseded


@transaction.atomic
def order_for_a_model(session_id: str, key: str, params: dict[str, str]) -> str:
    try:
        release = versions.active_release(versions.get_skill(key))
    except Refused as refusal:
        raise ActionError(f"{refusal} The skills:\n" + ("\n".join(versions.catalogue()) or "none")) from None
    values = release.version.definition.values_from(params)
    options = Options(by_model=True).model_dump()
    job = release.new_job(session_id=session_id, started_by="The agent", options=options)
    job.runs.create(state="queued", given=values)
    return job.pk


def _carried_over(row: SkillRun, definition: Definition) -> Progress:
    """The run's progress under this version. It is kept if the version begins with the steps already taken."""
    progress = Progress(**row.progress)
    taken = [step.id for step in row.version.definition.steps[: progress.done]] if row.version else []
    if taken == [step.id for step in definition.steps[: progress.done]]:
        return progress
    if progress.wrote_at is None:
        return Progress()
    raise NotUnderstood("The active release begins with other steps than this run has taken, and it has sent a write.")


@transaction.atomic
def take_next(job_id: str, epoch: int) -> Run | None:
    if not (job := SkillJob.objects.select_related("skill", "release__version").filter(pk=job_id).first()):
        return None
    _lock_session(job.session_id, epoch)
    if job.skill.active_id != job.release_id:
        abandon(job_id, "The release was changed or withdrawn. Resume to go on with the active one.")
    version = job.release.version
    definition = version.definition
    while row := job.runs.filter(state="queued").order_by("row").first():
        given = {name: value for name, value in row.given.items() if definition.parameter(name)}
        try:
            values = definition.values_from(given)
            progress = _carried_over(row, definition)
        except NotUnderstood as error:
            state = "stopped" if row.progress.get("wrote_at") is None else "unsure"
            job.runs.filter(pk=row.pk).update(state=state, error=str(error))
            continue
        job.runs.filter(pk=row.pk).update(state="running", error="", version=version, progress=progress.model_dump())
        about = {"key": job.skill.key, "version": version.number, "release_id": job.release_id, "row": row.row}
        return Run(id=row.pk, definition=definition, values=values, progress=progress, options=job.options, **about)
    return None


@transaction.atomic
def save(run: Run, epoch: int) -> None:
    row, progress = SkillRun.objects.filter(pk=run.id), run.progress
    if not (job := SkillJob.objects.filter(runs=run.id).first()) or not (session_id := job.session_id):
        raise Superseded
    _lock_session(session_id, epoch)
    columns: dict[str, Any] = progress.model_dump(include={"milliseconds", "tokens", "repairs"})
    if run.state == "succeeded":
        columns["given"] = job.shown(run.values)
    kept = map_strings(progress.model_dump(), clean)
    # Never write "running" back: the run may have been cut short meanwhile.
    ending = {} if run.state == "running" else {"state": run.state, "error": clean(run.error)}
    row.update(progress=kept, **ending, **columns)
    if ending and run.row is None:
        duration_ms = sum(each["duration_ms"] for each in progress.results)
        outcome = {"success": run.state == "succeeded", "duration_ms": duration_ms, "results": kept["results"]}
        about = {"session_id": session_id, "kind": "skill", "description": run.key, "learn": False}
        Execution.objects.update_or_create(pk=run.id, defaults=about | outcome)
    if ending:
        search.index(session_id, [*words.words_of(job.shown(run.values)), *words.words_of(kept["outputs"])])
        bus.wake(bus.replies_of(session_id))


def _leave_unstarted(runs: QuerySet[SkillRun], why: str) -> None:
    waiting = runs.filter(state="queued")
    waiting.filter(version=None, row__isnull=False).update(state="ready")
    waiting.update(state="stopped", error=clean(why))


def abandon(job_id: str, why: str) -> None:
    _leave_unstarted(SkillRun.objects.filter(job_id=job_id), why)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Log listener: stop a session's runs when it is cut short. Its worker may have died just after a write."""
    if kind != "state" or data["state"] not in states.CUT_SHORT:
        return
    runs, why = SkillRun.objects.filter(job__session_id=session_id), data["reason"]
    _leave_unstarted(runs, why)
    for row in runs.filter(state="running"):
        progress = Progress(**row.progress)
        state = "unsure" if progress.has_unfinished_write else "stopped"
        runs.filter(pk=row.pk).update(state=state, error=f"Cut short at step {progress.done + 1}. {why}")


def requeue(job: SkillJob, runs: QuerySet[SkillRun]) -> int:
    job.release = versions.active_release(job.skill)
    job.save(update_fields=["release"])
    return runs.update(state="queued")


@transaction.atomic
def requeue_latest(session_id: str) -> str | None:
    """Requeue the session's last job, for its Resume button. Return its id, or None if it last ran no skill."""
    job = SkillJob.objects.filter(pk__in=Session.objects.filter(pk=session_id).values("job_id")).first()
    if job and job.skill.active:
        requeue(job, job.runs.filter(state__in=RESUMABLE))
    return job.pk if job else None
