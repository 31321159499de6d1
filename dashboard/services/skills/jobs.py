"""Starts and resumes the replay of a skill. The worker's side is in runs.py."""

import asyncio
from typing import Literal

from django.db import transaction

from agentcore import states
from agentcore.errors import NotUnderstood
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options, Progress
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Session, Skill, SkillJob, SkillRun
from dashboard.services import permissions
from dashboard.services.queue import placement
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import repeats, rows, runs, tables, versions

Decision = Literal[
    "resume",  # at the step where it stopped
    "next",  # after that step, which a person has done by hand
    "again",  # from the start, writes included
    "skip",
]
OPEN = (*runs.RESUMABLE, "unsure", "held")  # the states in which a run takes a decision
_GRACE_SECONDS = 30


def _values(definition: Definition, given: dict[str, str]) -> dict[str, str]:
    try:
        return definition.values_from({name: clean(value) for name, value in given.items()})
    except NotUnderstood as error:
        raise Refused(400, str(error)) from None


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
    rows.index(job, [run])
    _hand_over(job, session, who)
    return run


def read_table(key: str, content: bytes) -> tables.Table:
    """Parse a file of rows for a skill. A large workbook is slow, so call it outside a transaction."""
    return tables.read(content, versions.active_release(versions.get_skill(key)).version.definition)


@transaction.atomic
def prepare(
    key: str,
    session_id: str,
    who: Principal,
    table: tables.Table,
    name: str,
    params: dict[str, str],
    options: Options,
    *,
    skip_done: bool = False,
) -> SkillJob:
    """Create a job in that session, with an unstarted run for each row. `skip_done` skips those that have succeeded."""
    job = _create(key, session_id, who, options)
    job.skip_done = skip_done
    rows.add(job, table, name, params)
    done = list(job.runs.filter(held="done"))
    for run in done:
        _skip(job, run)
    if done:
        job.notes.append(f"Rows that had succeeded before, and are skipped: {len(done)}.")
        job.save(update_fields=["notes"])
    return job


def get(job_id: str, who: Principal) -> SkillJob:
    jobs = SkillJob.objects.select_related("skill__active", "session", "release__version")
    return or_404(who.visible(jobs, "session__owner").filter(pk=clean(job_id)).first(), "There is no such run.")


def _to_change(job_id: str, who: Principal) -> SkillJob:
    """Get a job that the caller may change. One with no session yet is locked, so that it gets only one."""
    who.require("run")
    list(SkillJob.objects.select_for_update(no_key=True).filter(pk=clean(job_id), planned__isnull=False).values("pk"))
    rows.check_may_start(job := get(job_id, who), who)
    if job.session_id:
        permissions.check_files(job.session_id, who)
    return job


@transaction.atomic
def resume(job_id: str, who: Principal) -> SkillJob:
    """Queue every run of the job that can go on without repeating a write."""
    job = _to_change(job_id, who)
    if job.session_id:
        permissions.check_work(job.session_id, who)
    waiting = job.runs.filter(state__in=runs.RESUMABLE)
    if job.skip_done:  # another job may have sent some rows since they were checked
        Skill.objects.select_for_update(no_key=True).get(pk=job.skill_id)
        if repeats.leave_out(job) and not waiting.exists():
            return job
    rows.open_session(job, who)
    session = _check_free(job)
    if not runs.requeue(job, waiting):
        raise Refused(409, "Nothing is left that can be resumed. A run that is unsure needs a decision of its own.")
    _hand_over(job, session, who)
    return job


@transaction.atomic
def include_repeats(job_id: str, who: Principal) -> None:
    """Make the rows ready that were left out for having succeeded before."""
    job = _to_change(job_id, who)
    job.runs.filter(state="held", held="done").update(state="ready", held="included", error="")


@transaction.atomic
def discard(job_id: str, who: Principal) -> Skill:
    """Delete a job that was checked and never started."""
    job = get(job_id, who) if who.is_admin else _to_change(job_id, who)
    who.require("run")
    if not SkillJob.objects.select_for_update().filter(pk=job.pk, planned__isnull=False).first():
        raise Refused(409, "This job has been started, so its results are kept.")
    job.delete()
    return job.skill


def _skip(job: SkillJob, run: SkillRun) -> None:
    run.state, run.given = "skipped", job.shown(run.given)
    run.save(update_fields=["state", "given"])


def open_run(job: SkillJob, run_id: str, *, lock: bool = False) -> SkillRun:
    """Get a run that waits for a decision."""
    every = job.runs.select_for_update() if lock else job.runs.all()
    run = or_404(every.filter(pk=clean(run_id)).first(), "There is no such run.")
    if run.state not in OPEN:
        raise Refused(409, f"This run is {run.state}.")
    return run


def _correct(job: SkillJob, run: SkillRun, params: dict[str, str]) -> None:
    definition = versions.active_release(job.skill).version.definition
    kept = {known.name: value for name, value in run.given.items() if (known := definition.parameter(name))}
    given = {known.name if (known := definition.parameter(name)) else name: value for name, value in params.items()}
    # A cell that had an error must not get the default, which is the taught example.
    had = (definition.parameter(each.name) for each in job.release.version.definition.parameters)
    if lacking := [each.name for each in had if each and each.name not in kept | given]:
        raise Refused(400, f"A value is needed for {', '.join(lacking)}.")
    run.given = _values(definition, kept | given)
    job.sensitive = list({*job.sensitive, *(each.name for each in definition.parameters if each.sensitive)})
    job.save(update_fields=["sensitive"])
    run.digest = repeats.digest_of(definition, run.given)
    run.sensitive_digest = repeats.sensitive_digest_of(definition, given) or run.sensitive_digest
    rows.index(job, [run])


@transaction.atomic
def decide(
    job_id: str, run_id: str, who: Principal, decision: Decision, params: dict[str, str] | None = None
) -> SkillRun:
    """Say how one run goes on. With `params` it starts from step 1, and in a job not yet started it only gets ready."""
    job = _to_change(job_id, who)
    session = None if decision == "skip" or job.planned else _check_free(job)
    run = open_run(job, run_id, lock=True)
    if params and decision in ("next", "skip"):
        raise Refused(400, f"params: only resume and again take other values, and {decision} does not.")
    if decision == "skip":
        _skip(job, run)
        return run
    progress = _after(decision, run)
    if params and progress.wrote_at is not None:
        raise Refused(409, "This run has sent a write, which starting with other values would repeat. Choose again.")
    if run.held == "faulty" and not params:
        raise Refused(409, f"Correct this row's values first. {run.error}")
    if params or run.state == "held":
        _correct(job, run, params or {})
    if run.state == "held":
        run.state, run.held, run.error = "ready", "" if run.held == "faulty" else "included", ""
    run.progress = (Progress() if params else progress).model_dump()
    run.save()
    if session:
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
