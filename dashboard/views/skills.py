"""Listing, making, editing and releasing skills."""

from django.db.models import Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from agentcore import states
from agentcore.policies import POLICIES
from agentcore.skills.definition import Definition, slug
from dashboard import bus
from dashboard.access import person
from dashboard.lib import forms, paging
from dashboard.lib.errors import Refused
from dashboard.models import Release, SkillVersion
from dashboard.presenters import skills as shown
from dashboard.services import permissions
from dashboard.services.records import drafts
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import learning, versions
from dashboard.services.vault import profiles
from dashboard.views import skill_form
from dashboard.views.common import go_to, needs, nothing, refreshed

_PAGE_SIZE = 100
_RECENT_JOBS = 20


def _go_to_version(version: SkillVersion) -> HttpResponse:
    return go_to("skill-version", version.skill.key, version.number)


@require_GET
def listing(request: HttpRequest) -> HttpResponse:
    latest = Max("versions__number", filter=Q(versions__in=drafts.versions_for(who := person(request.user))))
    every = drafts.skills_for(who).select_related("active__version").annotate(latest=latest)
    rows, following = paging.page(every, request.GET.get("cursor", ""), _PAGE_SIZE)
    figures = shown.figures(list(rows))
    context = {"skills": [(row, figures[row.pk]) for row in rows], "next": following}
    return render(request, "dashboard/skills/list.html", context)


@require_GET
def page(request: HttpRequest, key: str) -> HttpResponse:
    skill, who = versions.get_skill(key), person(request.user)
    visible = who.visible(skill.jobs.select_related("release__version"), "session__owner")
    jobs, following = paging.page(visible, request.GET.get("cursor", ""), _RECENT_JOBS)
    context = {
        "skill": skill,
        "figures": shown.figures([skill])[skill.pk],
        "versions": drafts.versions_for(who).filter(skill=skill).defer("content").order_by("-number"),
        "released": set(Release.objects.filter(version__skill=skill).values_list("version__number", flat=True)),
        "previous": versions.previous_version(skill),
        "jobs": [(job, shown.job(job)["counts"]) for job in jobs],
        "next": following,
        "profiles": profiles.names_for(who),
        "policies": POLICIES,
    }
    return render(request, "dashboard/skills/skill.html", context)


@require_GET
def version(request: HttpRequest, key: str, number: int) -> HttpResponse:
    row = versions.version_of(skill := versions.get_skill(key), number)
    diff = shown.version(row, whole=True)["diff"]
    context = {"skill": skill, "version": row, "diff": diff, "days": versions.RULE_DAYS}
    return render(request, "dashboard/skills/version.html", context)


@require_http_methods(["GET", "POST"])
@needs("run")
def edit(request: HttpRequest, key: str, number: int) -> HttpResponse:
    row = versions.version_of(skill := versions.get_skill(key), number)
    if request.method == "POST":
        definition = skill_form.edited(row.definition, request.POST)
        return _go_to_version(versions.edit(key, definition, person(request.user), row))
    steps = [(step, skill_form.editable(step)) for step in row.definition.steps]
    return render(request, "dashboard/skills/edit.html", {"skill": skill, "version": row, "steps": steps})


@require_POST
def release(request: HttpRequest, key: str, number: int) -> HttpResponse:
    writes = versions.version_of(versions.get_skill(key), number).definition.writes
    ticked = forms.field(request, "rule", list[str])
    versions.release(key, number, person(request.user), [rule for at, rule in enumerate(writes) if str(at) in ticked])
    return go_to("skill", key)


@require_POST
def withdraw(request: HttpRequest, key: str) -> HttpResponse:
    versions.withdraw(key, person(request.user))
    return refreshed(request, "Withdrawn. It cannot be run until a version is released.")


@require_POST
def revoke_rules(request: HttpRequest, key: str) -> HttpResponse:
    versions.revoke_rules(key, person(request.user))
    return refreshed(request, "Revoked. Its writes ask again.")


@require_POST
def delete(request: HttpRequest, key: str) -> HttpResponse:
    versions.delete(key, person(request.user))
    return go_to("skills")


@require_http_methods(["GET", "POST"])
@needs("run")
def from_session(request: HttpRequest, session_id: str) -> HttpResponse:
    who, seq = person(request.user), request.GET.get("seq", "")
    lesson = learning.of_session(session_id, who, int(seq) if seq.isdecimal() and len(seq) < 10 else None)
    if request.method == "POST":
        key, description = "-".join(forms.field(request, "key").split()), forms.field(request, "description")
        forms.validate(Definition, dict(lesson.definition, description=description), description="What it does")
        with forms.labelled("Name"):
            return _go_to_version(learning.save(lesson, key, who, description))
    try:
        definition = lesson.definition
    except Refused as reason:
        nothing = {"reason": reason, "session_id": session_id, "other": learning.latest_with_steps(session_id, who)}
        return render(request, "dashboard/skills/nothing.html", nothing)
    key = "-".join(slug(definition.description).split("_")[:4])
    known = drafts.skills_for(who).order_by("key").values_list("key", flat=True)[:_PAGE_SIZE]
    context = {"lesson": lesson, "definition": definition, "key": key, "known": known}
    return render(request, "dashboard/skills/new.html", context)


@require_POST
def teach(request: HttpRequest, session_id: str) -> HttpResponse:
    permissions.check_take(session_id, who := person(request.user))
    if lifecycle.usable_session(session_id).state in states.BUSY:
        raise Refused(409, "This session is at work. Stop it, or teach in another.")
    lifecycle.instruct(session_id, who, "teach", {"on": True})
    return nothing()


@require_POST
async def finish_teaching(request: HttpRequest, session_id: str) -> HttpResponse:
    instruction = await bus.db(lifecycle.instruct, session_id, person(await request.auser()), "teach", {"on": False})
    await lifecycle.until_done(session_id, instruction)
    return go_to("new-skill", session_id)
