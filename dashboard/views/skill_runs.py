from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import Session, SkillJob
from dashboard.presenters import exports
from dashboard.presenters import skills as shown
from dashboard.services.records import workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs, tables, versions
from dashboard.views.common import if_changed, needs, version_of

_PAGE_SIZE = 200
_PRIVATE_PROFILE = "!private"


def _new_session(request: HttpRequest, title: str) -> Session:
    private = request.POST.get("profile") == _PRIVATE_PROFILE
    chosen = {
        name: value
        for name in ("policy", "profile")
        if (value := request.POST.get(name)) not in (None, "", _PRIVATE_PROFILE)
    }
    return lifecycle.create(
        person(request.user), lifecycle.Options.model_validate(chosen), own_profile=not private, title=title[:200]
    )


def _params(request: HttpRequest, definition: Definition, session: Session) -> dict[str, str]:
    """A required field that is left empty has no value, while any other is then the empty text."""
    params = {}
    for each in definition.parameters:
        if upload := request.FILES.get(f"param.{each.name}"):
            (params[each.name],) = workspaces.attach(session.pk, [(str(upload.name), upload.read())])
        elif (text := request.POST.get(f"param.{each.name}")) or (
            text == "" and each.default is not None and not (each.sensitive or each.is_file)
        ):
            params[each.name] = text.replace("\r\n", "\n")
    return params


@require_POST
@needs("run")
def start(request: HttpRequest, key: str) -> HttpResponse:
    who, definition = person(request.user), versions.active_release(versions.get_skill(key)).version.definition
    options = Options(repair="repair" in request.POST)
    upload = request.FILES.get("table")
    if "rows" in request.POST and not upload:
        raise Refused(400, "Choose a CSV or XLSX file first.")
    table = jobs.read_table(key, upload.read(tables.MAX_BYTES + 1)) if upload and "rows" in request.POST else None
    with transaction.atomic():
        session = _new_session(request, f"Skill {key}" + (f" over {upload.name}" if upload and table else ""))
        params = _params(request, definition, session)
        if upload and table:
            workspaces.attach(
                session.pk, [(str(each.name), each.read()) for each in request.FILES.getlist("attachments")]
            )
            job = jobs.prepare(key, session.pk, who, table, str(upload.name), params, options)
            return HttpResponseClientRedirect(reverse("skill-job", args=[job.pk]))
        jobs.start(key, session.pk, who, params, options)
    return HttpResponseClientRedirect(reverse("session", args=[session.pk]))


def _standing(request: HttpRequest, job: SkillJob) -> dict[str, Any]:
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
    context = _standing(request, jobs.get(job_id, person(request.user)))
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
