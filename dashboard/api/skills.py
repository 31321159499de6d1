"""Skills: making, releasing and running them."""

from typing import Annotated, Any, Self

from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from agentcore.text import clean
from dashboard import bus
from dashboard.api.base import api, caller
from dashboard.api.sandboxes import step_of_batch
from dashboard.lib import paging
from dashboard.lib.errors import Refused
from dashboard.lib.spools import rewound
from dashboard.models import SkillRun
from dashboard.presenters import results
from dashboard.presenters import skills as shown
from dashboard.services.records import drafts
from dashboard.services.sessions.lifecycle import Attachment
from dashboard.services.skills import jobs, learning, tables, versions

_RUNNING = "/v1/sandboxes/{session_id}/browser/skills/{key}"
_JOB = "/v1/skill-jobs/{job_id}"
_PAGE_SIZE = 100
_LONGEST_WAIT_SECONDS = 600
Value = Annotated[
    str, BeforeValidator(lambda value: results.as_text(value) if isinstance(value, int | float) else value)
]


class NewVersion(BaseModel):
    key: str
    execution_id: str = ""
    session_id: str = ""
    definition: Definition | None = None
    description: str | None = Field(None, max_length=2000)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.execution_id, self.session_id, self.definition))) != 1:
            raise ValueError("give one of execution_id, session_id and definition")
        return self


class NewRelease(BaseModel):
    version: int
    rules: list[Rule] = Field([], max_length=500)


class _Replay(BaseModel):
    params: dict[str, Value] = {}
    repair: bool = True


class Replay(_Replay):
    timeout: float = Field(60, ge=1, le=600)
    stop_on_error: bool = True
    include_trace: bool = False


class Rows(_Replay):
    file: Attachment
    start: bool = True
    skip_done: bool = False


class Resumption(BaseModel):
    decision: jobs.Decision = "resume"
    params: dict[str, Value] = {}


@api.post("/v1/skills", summary="Make a draft", tags=["skills"])
def create(request: HttpRequest, body: NewVersion) -> JsonResponse:
    who = caller(request)
    if body.definition:
        latest = drafts.versions_for(who).filter(skill__key=clean(body.key)).order_by("number").last()
        described = body.definition.model_copy(update=body.model_dump(include={"description"}, exclude_none=True))
        version = versions.edit(body.key, described, who, latest)
    elif body.execution_id:
        version = learning.save(learning.of_execution(body.execution_id, who), body.key, who, body.description)
    else:
        version = learning.save(learning.of_session(body.session_id, who), body.key, who, body.description)
    return JsonResponse(shown.version(version, whole=True), status=201)


@api.get("/v1/skills", summary="List skills", tags=["skills"])
def listing(request: HttpRequest, cursor: str = "") -> dict[str, Any]:
    seen = drafts.skills_for(caller(request)).select_related("active__version__skill")
    rows, following = paging.page(seen, cursor, _PAGE_SIZE)
    figures = shown.figures(rows)
    return {"items": [shown.skill(row, figures[row.pk]) for row in rows], "next": following}


@api.get("/v1/skills/{key}", summary="A skill, with its versions and figures", tags=["skills"])
def one(request: HttpRequest, key: str) -> dict[str, Any]:
    skill = versions.get_skill(key)
    seen = drafts.versions_for(caller(request)).filter(skill=skill).select_related("skill")
    listed = list(map(shown.version, seen.defer("content").order_by("-number")))
    return shown.skill(skill, shown.figures([skill])[skill.pk]) | {"versions": listed}


@api.delete("/v1/skills/{key}", summary="Delete a skill", tags=["skills"])
def delete(request: HttpRequest, key: str) -> dict[str, Any]:
    versions.delete(key, caller(request))
    return {"ok": True, "key": key}


@api.get("/v1/skills/{key}/versions/{number}", summary="A version, with its steps", tags=["skills"])
def version(request: HttpRequest, key: str, number: int) -> dict[str, Any]:
    return shown.version(versions.version_of(versions.get_skill(key), number), whole=True)


@api.post("/v1/skills/{key}/releases", summary="Release a version", tags=["skills"])
def release(request: HttpRequest, key: str, body: NewRelease) -> JsonResponse:
    return JsonResponse(shown.release(versions.release(key, body.version, caller(request), body.rules)), status=201)


@api.post("/v1/skills/{key}/rollback", summary="Release the version that was active before", tags=["skills"])
def roll_back(request: HttpRequest, key: str) -> JsonResponse:
    return JsonResponse(shown.release(versions.roll_back(key, caller(request))), status=201)


def _as_batch(run: SkillRun, *, include_trace: bool) -> dict[str, Any]:
    job, steps = run.job, run.progress.get("results", [])
    return shown.run(run, job) | {
        "results": [step_of_batch(result, index) for index, result in enumerate(steps)],
        "total_steps": len(job.release.version.definition.steps),
        "completed_steps": len(steps),
        "success": run.state == "succeeded",
        "duration_ms": sum(result["duration_ms"] for result in steps),
        "execution_id": run.pk,
        "trace_ref": run.pk if include_trace else None,
        "skill_key": job.skill.key,
        "release_id": job.release_id,
        "job_id": job.pk,
    }


@api.post(f"{_RUNNING}/run", summary="Replay a skill's active release", tags=["skills"])
async def run(request: HttpRequest, session_id: str, key: str, body: Replay | None = None) -> dict[str, Any]:
    asked = body or Replay.model_validate({})
    started = await bus.db(jobs.start, key, session_id, caller(request), asked.params, Options(**dict(asked)))
    return _as_batch(await jobs.until_at_rest(started, session_id, asked.timeout), include_trace=asked.include_trace)


@api.post(f"{_RUNNING}/rows", summary="Replay it for each row of a CSV or XLSX file", tags=["skills"])
def run_rows(request: HttpRequest, session_id: str, key: str, body: Rows) -> JsonResponse:
    who, table = caller(request), jobs.read_table(key, rewound(body.file.content).read(tables.MAX_BYTES + 1))
    options = Options(repair=body.repair)
    with transaction.atomic():
        job = jobs.prepare(key, session_id, who, table, body.file.name, body.params, options, skip_done=body.skip_done)
        if body.start and job.runs.filter(state="ready").exists():
            jobs.resume(job.pk, who)
    return JsonResponse(shown.job(job), status=201)


@api.get(_JOB, summary="How a job stands, with a result for each row", tags=["skills"])
def job_status(request: HttpRequest, job_id: str) -> dict[str, Any]:
    job = jobs.get(job_id, caller(request))
    return shown.job(job) | {"runs": shown.runs(job.runs.order_by("row"), job)}


@api.get(f"{_JOB}/results.csv", summary="The same as CSV", tags=["skills"])
def job_results(request: HttpRequest, job_id: str) -> HttpResponseBase:
    return results.as_csv(jobs.get(job_id, caller(request)))


@api.get(f"{_JOB}/results.xlsx", summary="The same as XLSX", tags=["skills"])
def job_workbook(request: HttpRequest, job_id: str) -> HttpResponseBase:
    return results.as_xlsx(jobs.get(job_id, caller(request)))


@api.post(f"{_JOB}/resume", summary="Go on with every run that can, repeating no write", tags=["skills"])
def resume(request: HttpRequest, job_id: str) -> dict[str, Any]:
    return shown.job(jobs.resume(job_id, caller(request)))


@api.post(f"{_JOB}/runs/{{run_id}}", summary="Say how one run goes on, and wait for it", tags=["skills"])
async def decide(request: HttpRequest, job_id: str, run_id: str, body: Resumption) -> dict[str, Any]:
    decided = await bus.db(jobs.decide, job_id, run_id, caller(request), body.decision, body.params)
    if decided.job.planned:
        return await bus.db(lambda: _as_batch(decided, include_trace=False))
    if not (session_id := decided.job.session_id):
        raise Refused(409, "The session of this run was deleted.")
    seconds = decided.job.options.get("timeout") or _LONGEST_WAIT_SECONDS
    return _as_batch(await jobs.until_at_rest(decided, session_id, seconds), include_trace=decided.row is None)
