"""Running a skill, once or for each row of a file, and following the job."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from dashboard.access import person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.models import Session, SkillJob
from dashboard.presenters import exports
from dashboard.presenters import skills as shown
from dashboard.services.records import workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs, tables, versions
from dashboard.views.common import go_to, if_changed, needs, options_in, version_of

_PAGE_SIZE = 200


def _params(request: HttpRequest, definition: Definition, session: Session, *, has_rows: bool) -> dict[str, str]:
    """Read the parameters. An empty field is the empty text, unless its parameter is required, sensitive or a file."""
    params: dict[str, str] = {}
    for each in definition.parameters:
        given, name = {}, f"param.{each.name}"
        text = forms.field(request, name, str | None)
        may_be_empty = each.default is not None and not (each.sensitive or each.is_file)
        if upload := request.FILES.get(name):
            (given[each.name],) = workspaces.attach(session.pk, [(str(upload.name), upload.read())])
        elif text or (text == "" and may_be_empty):
            given[each.name] = text.replace("\r\n", "\n")
        if not has_rows:  # a row can replace the value, so it is checked with the row
            with forms.labelled(each.label or each.name):
                definition.model_copy(update={"parameters": [each]}).values_from(given)
        params |= given
    return params


@require_POST
@needs("run")
def start(request: HttpRequest, key: str) -> HttpResponse:
    who, definition = person(request.user), versions.active_release(versions.get_skill(key)).version.definition
    chosen, own_profile = options_in(request)
    options, has_rows = Options(repair=bool(forms.field(request, "repair"))), bool(forms.field(request, "rows"))
    upload = request.FILES.get("table") if has_rows else None
    if has_rows and not upload:
        raise Refused(400, "Choose a CSV or XLSX file first.")
    table = jobs.read_table(key, upload.read(tables.MAX_BYTES + 1)) if upload else None
    with transaction.atomic():
        title = f"Skill {key} over {upload.name}" if upload else f"Skill {key}"
        session = lifecycle.create(who, chosen, own_profile=own_profile, title=title[:200])
        params = _params(request, definition, session, has_rows=has_rows)
        if upload and table:
            attached = [(str(each.name), each.read()) for each in request.FILES.getlist("attachments")]
            workspaces.attach(session.pk, attached)
            job = jobs.prepare(key, session.pk, who, table, str(upload.name), params, options)
            return go_to("skill-job", job.pk)
        jobs.start(key, session.pk, who, params, options)
    return go_to("session", session.pk)


def _progress(request: HttpRequest, job: SkillJob) -> dict[str, Any]:
    after, counts = request.GET.get("after", ""), shown.job(job)["counts"]
    rows = job.runs.order_by("row")
    if (state := request.GET.get("state")) in counts:
        rows = rows.filter(state=state)
    if after.isdecimal() and len(after) < 10:
        rows = rows.filter(row__gt=int(after))
    runs = shown.runs(rows[: _PAGE_SIZE + 1], job)
    definition = job.release.version.definition
    names = [each.name for each in definition.parameters if each.name not in job.sensitive]
    for run in runs:
        run["cells"] = [run["params"].get(name, "") for name in names]
        run["outputs"] = {name: exports.as_text(value) for name, value in run["outputs"].items()}
    return {
        "job": job,
        "counts": counts,
        "names": names,
        "runs": runs[:_PAGE_SIZE],
        "next": runs[_PAGE_SIZE - 1]["row"] if len(runs) > _PAGE_SIZE else None,
        "busy": "queued" in counts or "running" in counts,
        "resumable": counts.get("ready", 0) + counts.get("stopped", 0),
        "version": version_of([counts, runs, job.session and job.session.status]),
    }


@require_GET
def page(request: HttpRequest, job_id: str) -> HttpResponse:
    context = _progress(request, jobs.get(job_id, person(request.user)))
    if "HX-Request" in request.headers:
        return if_changed(request, "dashboard/skills/runs.html", context)
    return render(request, "dashboard/skills/job.html", context)


@require_GET
def results(request: HttpRequest, job_id: str) -> HttpResponse:
    return exports.results(jobs.get(job_id, person(request.user)))


@require_POST
def resume(request: HttpRequest, job_id: str) -> HttpResponse:
    jobs.resume(job_id, person(request.user))
    return HttpResponseClientRefresh()


@require_POST
def decide(request: HttpRequest, job_id: str, run_id: str, decision: jobs.Decision) -> HttpResponse:
    jobs.decide(job_id, run_id, person(request.user), decision)
    return HttpResponseClientRefresh()
