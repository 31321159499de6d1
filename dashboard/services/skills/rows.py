"""Makes a job of a file's rows. A job that is checked in the dashboard gets its session only when it starts."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby

from django.db import transaction
from django.utils import timezone

from agentcore.errors import NotUnderstood
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from agentcore.text import clean, shorten
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.lib.spools import Content, Spool, chunks, size_of
from dashboard.models import SkillJob, SkillRun
from dashboard.services.records import search, words, workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import repeats, tables, versions

CHECKED_DAYS = 7  # for which a job that nobody starts is kept
Upload = tuple[str, Content]


def _run_for(job: SkillJob, row: tables.Row, definition: Definition, params: Mapping[str, str]) -> SkillRun:
    run = SkillRun(job=job, row=row.number, state="ready", held=row.held, error=clean(row.why))
    cells = {name: clean(value) for name, value in row.cells.items()}
    run.given = {name: value for name, value in (dict(params) | cells).items() if name not in row.faulty}
    for parameter in definition.parameters:
        if parameter.name in cells:
            try:
                definition.model_copy(update={"parameters": [parameter]}).values_from(
                    {parameter.name: cells[parameter.name]}
                )
            except NotUnderstood as error:
                del run.given[parameter.name]
                run.held, run.error = "faulty", str(error)
    run.state = "held" if run.held else "ready"
    run.digest = repeats.digest_of(definition, run.given)
    run.sensitive_digest = repeats.sensitive_digest_of(definition, cells)
    return run


def _shared_values(definition: Definition, table: tables.Table, params: Mapping[str, str]) -> dict[str, str]:
    """The values of the parameters that have no column."""
    try:
        values = definition.values_from(
            {name: clean(value) for name, value in params.items()} | dict.fromkeys(table.columns, "")
        )
    except NotUnderstood as error:
        raise Refused(400, f"Row {table.rows[0].number}: {error}") from None
    return {name: value for name, value in values.items() if name not in table.columns}


def add(job: SkillJob, table: tables.Table, name: str, params: Mapping[str, str]) -> None:
    """Give a new job an unstarted run for each row. `params` fill what the file has no column for."""
    definition = job.release.version.definition
    shared = _shared_values(definition, table, params)
    runs = [_run_for(job, row, definition, shared) for row in table.rows]
    if all(run.held == "faulty" for run in runs):
        raise Refused(400, f"Row {runs[0].row}: {runs[0].error}")
    job.file_name, job.notes = shorten(clean(name), 200) or "table", list(map(clean, table.notes))
    if not job.skip_done:
        for run in (run for run in runs if run.held in SkillRun.REPEATS):
            run.state, run.held, run.error = "ready", "", ""
    SkillRun.objects.bulk_create(runs, batch_size=500)
    if job.skip_done:
        repeats.leave_out(job)
    job.save()
    index(job, runs)


def index(job: SkillJob, runs: Sequence[SkillRun]) -> None:
    """Let History find the job's session by the values of these runs."""
    if job.session_id:
        found = (word for run in runs for word in words.words_of(job.shown(run.given)))
        search.index(job.session_id, [*words.words_in(job.file_name), *found])


def _purge_unstarted() -> None:
    before = timezone.now() - timedelta(days=CHECKED_DAYS)
    SkillJob.objects.filter(planned__isnull=False, created_at__lt=before).delete()


@transaction.atomic
def check(key: str, who: Principal, chosen: lifecycle.Options, options: Options, *, own_profile: bool) -> SkillJob:
    """Create a job with no session and no rows yet. `chosen` and `own_profile` are for its later session."""
    release = versions.active_release(versions.get_skill(key))
    with transaction.atomic():  # options that would be refused at the start are refused now
        lifecycle.create(who, chosen, own_profile=own_profile)
        transaction.set_rollback(True)
    _purge_unstarted()
    planned = {"options": chosen.model_dump(exclude_unset=True), "own_profile": own_profile, "owner": who.key}
    return release.new_job(planned=planned, started_by=who.name, options=options.model_dump(), skip_done=True)


def keep_files(job: SkillJob, uploads: Sequence[Upload]) -> list[str]:
    """Keep files for the job's session. Returns the paths that they will have there."""
    named = workspaces.as_attachments(job.pk, list(uploads))
    for path, content in named.items():
        for part in chunks(content) if size_of(content) else [b""]:
            job.files.create(path=path, content=part)
    return list(named)


def check_may_start(job: SkillJob, who: Principal) -> None:
    """Refuse to start or change another person's rows, if they were meant for that person's own logins."""
    if job.planned and job.planned["owner"] != who.key:
        options = lifecycle.Options(**job.planned["options"])
        if job.planned["own_profile"] and not options.profile:
            raise Refused(403, f"These rows are to run in the profile of {job.started_by}, which is not shared.")
        with transaction.atomic():
            lifecycle.create(who, options, own_profile=False)
            transaction.set_rollback(True)


def open_session(job: SkillJob, who: Principal) -> None:
    """Give a checked job its session. The caller holds the job's lock."""
    if not (planned := job.planned):
        return
    check_may_start(job, who)
    options, title = lifecycle.Options(**planned["options"]), f"Skill {job.skill.key} over {job.file_name}"[:200]
    job.session = lifecycle.create(who, options, own_profile=planned["own_profile"], title=title)
    job.planned = None
    job.save(update_fields=["session", "planned"])
    parts = groupby(job.files.order_by("pk").iterator(4), lambda part: part.path)
    if files := {path: Spool(bytes(each.content) for each in of_file) for path, of_file in parts}:
        workspaces.put(job.session.pk, files)
        job.files.all().delete()
    index(job, list(job.runs.only("job", "given")))
