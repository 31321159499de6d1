"""Schedules: tasks and skills that start by themselves."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from pydantic import model_validator

from dashboard.api.base import api, caller
from dashboard.api.skills import Value
from dashboard.lib import paging
from dashboard.models import Schedule
from dashboard.presenters import schedules as shown
from dashboard.services.schedules import editing, firing
from dashboard.services.team.sharing import Directory

_ONE = "/v1/schedules/{schedule_id}"
_PAGE_SIZE = 100


class ScheduleChanges(editing.Changes):
    params: dict[str, Value] = {}

    @model_validator(mode="before")
    @classmethod
    def _has_no_files(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("attachments") or given.get("images")):
            raise ValueError("a schedule takes no attachments or images")
        return given


class NewSchedule(ScheduleChanges):
    cron: editing.Cron


def _as_json(schedule: Schedule) -> dict[str, Any]:
    return shown.as_json(schedule, Directory().name(schedule.owner))


@api.post("/v1/schedules", summary="Schedule a task or a skill", tags=["schedules"])
def create(request: HttpRequest, body: NewSchedule) -> JsonResponse:
    return JsonResponse(_as_json(editing.create(caller(request), body)), status=201)


@api.get("/v1/schedules", summary="List schedules", tags=["schedules"])
def listing(request: HttpRequest, cursor: str = "") -> dict[str, Any]:
    visible, directory = editing.visible_to(caller(request)).select_related("skill__active__version"), Directory()
    rows, following = paging.page(visible, cursor, _PAGE_SIZE)
    return {"items": [shown.as_json(row, directory.name(row.owner)) for row in rows], "next": following}


@api.get(_ONE, summary="A schedule", tags=["schedules"])
def one(request: HttpRequest, schedule_id: str) -> dict[str, Any]:
    return _as_json(editing.get(schedule_id, caller(request)))


@api.patch(_ONE, summary="Change, pause or resume a schedule", tags=["schedules"])
def change(request: HttpRequest, schedule_id: str, body: ScheduleChanges) -> dict[str, Any]:
    return _as_json(editing.change(schedule_id, caller(request), body))


@api.delete(_ONE, summary="Delete a schedule", tags=["schedules"])
def delete(request: HttpRequest, schedule_id: str) -> dict[str, Any]:
    editing.delete(schedule_id, caller(request))
    return {"ok": True, "id": schedule_id}


@api.post(f"{_ONE}/run", summary="Start a run now", tags=["schedules"])
def run_now(request: HttpRequest, schedule_id: str) -> dict[str, Any]:
    return shown.run_as_json(firing.run_now(schedule_id, caller(request)))


@api.get(f"{_ONE}/runs", summary="What became of each time, newest first", tags=["schedules"])
def runs(request: HttpRequest, schedule_id: str, cursor: str = "") -> dict[str, Any]:
    rows, following = shown.page_of_runs(editing.get(schedule_id, who := caller(request)), who, cursor, _PAGE_SIZE)
    return {"items": list(map(shown.run_as_json, rows)), "next": following}
