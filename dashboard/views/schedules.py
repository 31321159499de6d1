"""The list of schedules, and each one's page."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.lib import paging
from dashboard.models import Allowance, Schedule, ScheduleRun
from dashboard.presenters import schedules as shown
from dashboard.presenters.changes import listed
from dashboard.services.allowances import usage
from dashboard.services.records import changes
from dashboard.services.schedules import editing, firing, rights, timing
from dashboard.services.setup import model_choice
from dashboard.services.team.sharing import Directory
from dashboard.views.common import go_to, if_changed, refreshed, version_of

_PAGE_SIZE = 100
_RUNS_A_PAGE = 25
_WRITES_SHOWN = 20


def _state_of(run: ScheduleRun | None) -> object:
    return run and (run.pk, run.outcome, run.session and run.session.last_seq)


@require_GET
def listing(request: HttpRequest) -> HttpResponse:
    found, following = paging.page(editing.visible_to(person(request.user)), request.GET.get("cursor", ""), _PAGE_SIZE)
    latest, directory = shown.latest_runs(found, person(request.user)), Directory()
    rows = [
        {
            "schedule": each,
            "when": str(timing.Plain.of(each.cron)),
            "next": each.next_at and shown.local(each.next_at, each.zone),
            "owner": directory.name(each.owner),
            "run": latest.get(each.pk),
        }
        for each in found
    ]
    return render(request, "dashboard/schedules/list.html", {"rows": rows, "next": following})


def _row(run: ScheduleRun, zone: str) -> dict[str, Any]:
    writes = changes.writes(run.session_id) if run.session_id and run.write_count else []
    until = run.missed_until and shown.local(run.missed_until, zone)
    return {"run": run, "due": shown.local(run.due_at, zone), "until": until, **listed(writes, _WRITES_SHOWN)}


def _facts(schedule: Schedule) -> dict[str, Any]:
    work, allowance = shown.work(schedule), Allowance.objects.filter(pk=schedule.options["allowance"]).first()
    return {
        "param_items": list(work["params"].items()),  # in a template, a param named "items" would hide the method
        "owner": Directory().name(schedule.owner),
        "usage": allowance and usage.of(allowance),
        "obstacle": rights.obstacle(schedule),
        "lacks_model": not (schedule.skill_key or schedule.scripted or model_choice.current()),
        **work,
        **shown.upcoming(schedule.cron, schedule.zone, timezone.now()),
    }


@require_GET
def page(request: HttpRequest, schedule_id: str) -> HttpResponse:
    schedule = editing.get(schedule_id, who := person(request.user))
    runs, following = shown.page_of_runs(schedule, who, request.GET.get("cursor", ""), _RUNS_A_PAGE)
    version = version_of([schedule.next_at, schedule.pause_code, schedule.failures_since, list(map(_state_of, runs))])
    context = {"schedule": schedule, "version": version, "next": following, "manages": rights.may_manage(schedule, who)}
    if request.GET.get("version") != version or "HX-Request" not in request.headers:
        context |= _facts(schedule) | {"rows": [_row(run, schedule.zone) for run in runs]}
    if "HX-Request" in request.headers:
        return if_changed(request, "dashboard/schedules/state.html", context)
    return render(request, "dashboard/schedules/page.html", context)


@require_POST
def run_now(request: HttpRequest, schedule_id: str) -> HttpResponse:
    firing.run_now(schedule_id, person(request.user))
    return go_to("schedule", schedule_id)


@require_POST
def pause(request: HttpRequest, schedule_id: str, action: str) -> HttpResponse:
    editing.change(schedule_id, person(request.user), editing.Changes(paused=action == "pause"))
    return refreshed(
        request, "It starts no more runs. One that is at work goes on." if action == "pause" else "Resumed."
    )


@require_POST
def delete(request: HttpRequest, schedule_id: str) -> HttpResponse:
    editing.delete(schedule_id, person(request.user))
    messages.success(request, "The schedule was deleted. Its sessions stay in History.")
    return go_to("schedules")
