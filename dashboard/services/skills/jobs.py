"""Starts and resumes the replay of a skill. The worker's side is in runs.py."""

import asyncio
from typing import Literal

from django.db import transaction

from agentcore import states
from agentcore.errors import NotUnderstood
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options, Progress
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Session, SkillJob, SkillRun
from dashboard.services import permissions
from dashboard.services.queue import placement
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import runs, tables, versions

Decision = Literal[
    "resume",  # at the step where it stopped
    "next",  # after that step, which a person has done by hand
    "again",  # from the start, writes included
    "skip",
]
_GRACE_SECONDS = 30


def _values(definition: Definition, given: dict[str, str], place: str = "") -> dict[str, str]:
    try:
        return definition.values_from({name: clean(value) for name, value in given.items()})
    except NotUnderstood as error:
        raise Refused(400, f"{place}{error}") from None


def _create(key: str, session_id: str, who: Principal, options: Options) -> SkillJob:
    who.require("run")
    release = versions.active_release(versions.get_skill(key))
    permissions.check_work(session_id, who)
    session = lifecycle.usable_session(session_id)
    return release.new_job(session=session, started_by=who.name, options=options.model_dump())


def _check_free(job: SkillJob) -> Session:
    if job.session_id is None:
        raise Refused(409, "The session of this run was deleted.")
    session = Session.objects.select_for_update(no_key=True).get(pk=lifecycle.usable_session(job.session_id).pk)
    replaying = SkillRun.objects.filter(job__session=session, state__in=SkillRun.UNDER_WAY).exists()
    if replaying or session.state in states.BUSY:
        raise Refused(409, "Session already busy")
    placement.check_room(session)
    return session


def _hand_over(job: SkillJob, session: Session, who: Principal) -> None:
    Session.objects.filter(pk=session.pk).update(job_id=job.pk)
    lifecycle.instruct(session.pk, who, "replay", {"job": job.pk})


@transaction.atomic
def start(key: str, session_id: str, who: Principal, params: dict[str, str], options: Options) -> SkillRun:
    job = _create(key, session_id, who, options)
    values, session = _values(job.release.version.definition, params), _check_free(job)
    run = job.runs.create(state="queued", given=values)
    _hand_over(job, session, who)
    return run


def read_table(key: str, content: bytes) -> tables.Table:
    """Parse a file of rows for a skill. A large workbook is slow, so call it outside a transaction."""
    return tables.read(content, versions.active_release(versions.get_skill(key)).version.definition)


@transaction.atomic
def prepare(
    key: str, session_id: str, who: Principal, table: tables.Table, name: str, params: dict[str, str], options: Options
) -> SkillJob:
    """Create a job with an unstarted run for each row. `params` fill what the file has no column for."""
    job = _create(key, session_id, who, options)
    definition = job.release.version.definition
    runs = [
        SkillRun(job=job, row=number, state="ready", given=_values(definition, params | cells, f"Row {number}: "))
        for number, cells in table.rows
    ]
    SkillRun.objects.bulk_create(runs, batch_size=500)
    job.file_name, job.notes = shorten(clean(name), 200) or "table", list(map(clean, table.notes))
    job.save()
    return job


def get(job_id: str, who: Principal) -> SkillJob:
    jobs = SkillJob.objects.select_related("skill__active", "session", "release__version")
    return or_404(who.visible(jobs, "session__owner").filter(pk=clean(job_id)).first(), "There is no such run.")


@transaction.atomic
def resume(job_id: str, who: Principal) -> SkillJob:
    """Queue every run of the job that can go on without repeating a write."""
    who.require("run")
    session = _check_free(job := get(job_id, who))
    if not runs.requeue(job, job.runs.filter(state__in=runs.RESUMABLE)):
        raise Refused(409, "Nothing is left that can be resumed. A run that is unsure needs a decision of its own.")
    _hand_over(job, session, who)
    return job


@transaction.atomic
def decide(job_id: str, run_id: str, who: Principal, decision: Decision) -> SkillRun:
    who.require("run")
    job = get(job_id, who)
    if job.session_id:
        permissions.check_files(job.session_id, who)
    session = None if decision == "skip" else _check_free(job)
    run = or_404(job.runs.select_for_update().filter(pk=clean(run_id)).first(), "There is no such run.")
    if run.state not in (*runs.RESUMABLE, "unsure"):
        raise Refused(409, f"This run is {run.state}.")
    if session is None:
        run.state, run.given = "skipped", job.shown(run.given)
        run.save()
        return run
    run.progress = _after(decision, run).model_dump()
    run.save()
    runs.requeue(job, job.runs.filter(pk=run.pk))
    _hand_over(job, session, who)
    return run


def _after(decision: Decision, run: SkillRun) -> Progress:
    progress = Progress(**run.progress)
    if decision == "resume" and run.state == "unsure":
        raise Refused(409, "This run has sent a write, so resuming could repeat it. Choose next, again or skip.")
    if decision == "next":
        if run.version is None or progress.done >= len(steps := run.version.definition.steps):
            raise Refused(409, "This run has not stopped at a step.")
        if (progress.wrote_at or 0) > progress.done:
            raise Refused(409, "Steps after that one have sent writes, which going on would repeat.")
        progress.wrote_at = progress.done if steps[progress.done].writes else progress.wrote_at
        progress.done += 1
    return Progress() if decision == "again" else progress


def _if_ended(run_id: str) -> SkillRun | None:
    rows = SkillRun.objects.select_related("job__session", "job__skill", "job__release__version", "version")
    run = or_404(rows.filter(pk=run_id).first(), "The skill was deleted meanwhile.")
    ending = run.job.session and run.job.session.state == "running" and run.job.session.job_id == run.job_id
    return None if run.state in SkillRun.UNDER_WAY or (ending and run.version) else run


async def until_at_rest(run: SkillRun, session_id: str, seconds: float) -> SkillRun:
    """Wait for a run to end. The worker enforces its timeout, so this times out only with no worker or on a pause."""
    try:
        async with (
            asyncio.timeout(seconds + _GRACE_SECONDS),
            bus.listen(bus.events_of(session_id), bus.replies_of(session_id)) as next_wake,
        ):
            while not (ended := await bus.db(_if_ended, run.pk)):
                await next_wake()
            return ended
    except TimeoutError:
        await bus.db(runs.abandon, run.job_id, "No worker took it up in time.")
        raise Refused(503, f"The run has not ended. GET /v1/skill-jobs/{run.job_id} tells how it stands.") from None
