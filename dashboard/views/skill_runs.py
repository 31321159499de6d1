"""Running a skill, once or for each row of a file, and following the job."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from agentcore.skills.definition import Definition, Parameter
from agentcore.skills.host import Options, Progress
from dashboard.access import person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.models import SkillJob
from dashboard.presenters import results
from dashboard.presenters import skills as shown
from dashboard.services.records import workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs, rows, tables, versions
from dashboard.views.common import go_to, if_changed, needs, options_in, version_of

_PAGE_SIZE = 200
Store = Callable[[list[rows.Upload]], list[str]]  # keeps files, and returns their paths in the workspace


def _params(request: HttpRequest, definition: Definition, store: Store, *, has_rows: bool) -> dict[str, str]:
    """Read the parameters. An empty field is the empty text, unless its parameter is required, sensitive or a file."""
    uploads = {each.name: file for each in definition.parameters if (file := request.FILES.get(f"param.{each.name}"))}
    attached = request.FILES.getlist("attachments") if has_rows else []
    paths = store([(str(file.name), file) for file in [*uploads.values(), *attached]])
    params = dict(zip(uploads, paths, strict=False))
    for each in definition.parameters:
        text = forms.field(request, f"param.{each.name}", str | None)
        may_be_empty = each.default is not None and not (each.sensitive or each.is_file)
        if each.name not in uploads and (text or (text == "" and may_be_empty)):
            params[each.name] = text.replace("\r\n", "\n")
        if not has_rows:  # a row can replace the value, so it is checked with the row
            _check_value(definition, each, params)
    return params


def _check_value(definition: Definition, parameter: Parameter, params: dict[str, str]) -> None:
    given = {name: value for name, value in params.items() if name == parameter.name}
    with forms.labelled(parameter.label or parameter.name):
        definition.model_copy(update={"parameters": [parameter]}).values_from(given)


@require_POST
@needs("run")
def start(request: HttpRequest, key: str) -> HttpResponse:
    """Run the skill once. If a file of rows is chosen, check that instead, whichever button was pressed."""
    who, definition = person(request.user), versions.active_release(versions.get_skill(key)).version.definition
    chosen, own_profile = options_in(request)
    options = Options(repair=bool(forms.field(request, "repair")))
    if upload := request.FILES.get("table"):
        table = jobs.read_table(key, upload.read(tables.MAX_BYTES + 1))
        with transaction.atomic():
            job = rows.check(key, who, chosen, options, own_profile=own_profile)
            params = _params(request, definition, partial(rows.keep_files, job), has_rows=True)
            rows.add(job, table, str(upload.name), params)
        return go_to("skill-job", job.pk)
    if forms.field(request, "rows"):
        raise Refused(400, "Choose a CSV or XLSX file first.")
    with transaction.atomic():
        session = lifecycle.create(who, chosen, own_profile=own_profile, title=f"Skill {key}")
        params = _params(request, definition, partial(workspaces.attach, session.pk), has_rows=False)
        jobs.start(key, session.pk, who, params, options)
    return go_to("session", session.pk)


def _progress(request: HttpRequest, job: SkillJob) -> dict[str, Any]:
    after, counts = request.GET.get("after", ""), shown.job(job)["counts"]
    listed = job.runs.order_by("row")
    if (state := request.GET.get("state")) in counts:
        listed = listed.filter(state=state)
    if after.isdecimal() and len(after) < 10:
        listed = listed.filter(row__gt=int(after))
    runs = results.with_plain_outputs(shown.runs(listed[: _PAGE_SIZE + 1], job))
    definition = job.release.version.definition
    names = [each.name for each in definition.parameters if each.name not in job.sensitive]
    for run in runs:
        run["cells"] = [(name, run["params"].get(name, "")) for name in names]
    held = dict(job.runs.filter(state="held").values_list("held").annotate(Count("pk")).order_by())
    return {
        "job": job,
        "counts": counts,
        "names": names,
        "held": held,
        "open_states": jobs.OPEN,
        "has_parameters": bool(definition.parameters),
        "is_open": bool(job.session_id or job.planned),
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
def results_csv(request: HttpRequest, job_id: str) -> HttpResponseBase:
    return results.as_csv(jobs.get(job_id, person(request.user)))


@require_GET
def results_xlsx(request: HttpRequest, job_id: str) -> HttpResponseBase:
    return results.as_xlsx(jobs.get(job_id, person(request.user)))


@require_POST
def include_repeats(request: HttpRequest, job_id: str) -> HttpResponse:
    jobs.include_repeats(job_id, person(request.user))
    return HttpResponseClientRefresh()


@require_POST
def discard(request: HttpRequest, job_id: str) -> HttpResponse:
    return go_to("skill", jobs.discard(job_id, person(request.user)).key)


@require_http_methods(["GET", "POST"])
@needs("run")
def correct(request: HttpRequest, job_id: str, run_id: str) -> HttpResponse:
    run = jobs.open_run(job := jobs.get(job_id, who := person(request.user)), run_id)
    definition = versions.active_release(job.skill).version.definition
    if request.method == "GET":
        values = {
            known.name: value for name, value in job.shown(run.given).items() if (known := definition.parameter(name))
        }
        fields = [(each, values.get(each.name, "")) for each in definition.parameters]
        has_sent = run.state == "unsure" or Progress(**run.progress).wrote_at is not None
        context = {"job": job, "run": run, "fields": fields, "has_sent": has_sent}
        return render(request, "dashboard/skills/correct.html", context)
    params = {}
    for each in definition.parameters:
        text = forms.field(request, f"param.{each.name}", str | None)
        if text or (text == "" and not each.sensitive):
            params[each.name] = text.replace("\r\n", "\n")
            _check_value(definition, each, params)
    jobs.decide(job_id, run_id, who, "again" if forms.field(request, "again") else "resume", params)
    return go_to("skill-job", job.pk)


@require_POST
def resume(request: HttpRequest, job_id: str) -> HttpResponse:
    jobs.resume(job_id, person(request.user))
    return HttpResponseClientRefresh()


@require_POST
def decide(request: HttpRequest, job_id: str, run_id: str, decision: jobs.Decision) -> HttpResponse:
    jobs.decide(job_id, run_id, person(request.user), decision)
    return HttpResponseClientRefresh()
