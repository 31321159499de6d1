"""The form that makes or changes a schedule."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from agentcore.policies import is_looser
from agentcore.skills.definition import Definition
from dashboard.access import Principal, person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.models import Schedule, Skill
from dashboard.presenters import schedules as shown
from dashboard.services.allowances import sharing as allowances
from dashboard.services.schedules import drafts, editing, rights, timing
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import versions
from dashboard.services.vault import profiles
from dashboard.views.common import PRIVATE_PROFILE, go_to, needs, options_in
from dashboard.views.fleet import POLICY_LABELS

_REPEATS = {
    "hour": "Every hour",
    "day": "Every day",
    "weekday": "Every weekday",
    "week": "Every week",
    "month": "Every month",
    "cron": "By cron",
}
_LABELS = {"every": "Repeat", "minute": "At minute", "at": "At", "weekday": "On", "day": "On day", "cron": "Cron"}
_FIELDS_OF = {"hour": ["minute"], "week": ["weekday", "at"], "month": ["day", "at"], "cron": ["cron"]}


def _timing_in(request: HttpRequest) -> tuple[str, str]:
    """Read the cron expression and the zone. The fields that the choice under Repeat hides are not judged."""
    every = forms.field(request, "every")
    values = {name: forms.field(request, name).strip() for name in ("every", *_FIELDS_OF.get(every, ["at"]))}
    if empty := next((name for name, value in values.items() if not value), None):
        raise Refused(400, f"{_LABELS[empty]}: cannot be empty")
    given = {
        "cron": forms.validate(timing.Plain, values, **_LABELS).as_cron(),
        "timezone": forms.field(request, "timezone"),
    }
    checked = forms.validate(editing.Changes, given, timezone="Time zone")
    return checked.cron, checked.timezone


def _definition(key: str) -> Definition:
    return versions.active_release(versions.get_skill(key)).version.definition


def _params_in(request: HttpRequest, key: str, stored: list[str]) -> dict[str, str]:
    """Read a skill's values. An empty sensitive one keeps what is stored, or else has its default."""
    params, definition = {}, _definition(key)
    for each in definition.parameters:
        text = forms.field(request, f"param.{each.name}").replace("\r\n", "\n")
        if text or (each.default is not None and not each.sensitive):
            params[each.name] = text
        elif each.default is None and not (each.is_file or (each.sensitive and each.name in stored)):
            raise Refused(400, f"{each.label or each.name}: cannot be empty")
        if text:
            with forms.labelled(each.label or each.name):
                definition.model_copy(update={"parameters": [each]}).values_from({each.name: text})
    return params


def _changes_in(request: HttpRequest, before: Schedule, who: Principal) -> editing.Changes:
    (cron, zone), (options, own_profile) = _timing_in(request), options_in(request)
    values = options.model_dump(exclude_unset=True)
    values |= {"own_profile": own_profile, "cron": cron, "timezone": zone}
    values["title"] = forms.field(request, "title")
    if key := forms.field(request, "skill"):
        stored = before.sensitive if (before.skill_key, before.owner) == (key, who.key) else []
        values |= {"skill": key, "params": _params_in(request, key, stored)}
        values["repair"] = bool(forms.field(request, "repair"))
    elif not before.scripted:
        values["message"] = forms.field(request, "message").replace("\r\n", "\n")
        values["output_schema"] = before.output_schema
        if not values["message"].strip():
            raise Refused(400, "Task: cannot be empty")
    return forms.validate(editing.Changes, values, message="Task")


def _param_fields(key: str, values: dict[str, str], stored: list[str]) -> dict[str, Any]:
    try:
        parameters = _definition(key).parameters if key else []
    except Refused as refusal:
        return {"skill_problem": refusal}
    fields = [(each, values.get(each.name, each.default or ""), each.name in stored) for each in parameters]
    return {"param_fields": fields}


def _with_chosen(choices: dict[str, str], chosen: str, label: str) -> dict[str, str]:
    """Keep a choice that this person cannot use, so that saving says why and does not silently change it."""
    return choices if not chosen or chosen in choices else choices | {chosen: f"{label} (not available)"}


def _form(request: HttpRequest, schedule: Schedule, who: Principal, **more: Any) -> HttpResponse:
    options, work = lifecycle.Options.model_validate(schedule.options), shown.work(schedule)
    policies = {name: text for name, text in POLICY_LABELS.items() if not is_looser(name, than=who.ceiling)}
    policy = schedule.options.get("policy", "")
    skills = {key: key for key in Skill.objects.exclude(active=None).order_by("key").values_list("key", flat=True)}
    named = {name: name for name in profiles.names_for(who)}
    usable = {each.pk: each.title for each in allowances.usable_by(who).order_by("-created_at")}
    chosen = allowances.visible_to(who).filter(pk=options.allowance).first()
    context = {
        "schedule": schedule,
        "options": options,
        "message": work["message"] or "",
        "skills": _with_chosen(skills, schedule.skill_key, schedule.skill_key),
        "policies": _with_chosen(policies, policy, policy.capitalize()),
        "profiles": {"": "My own logins", PRIVATE_PROFILE: "None: start signed out"}
        | _with_chosen(named, options.profile, options.profile),
        "profile": options.profile or ("" if schedule.own_profile else PRIVATE_PROFILE),
        "allowances": _with_chosen(usable, options.allowance, str(chosen)),
        "plain": timing.Plain.of(schedule.cron),
        "repeats": _REPEATS,
        "weekdays": [(number % 7, timing.WEEKDAYS[number % 7]) for number in range(1, 8)],
        "days": [str(number) for number in range(1, 29)],
        "zones": timing.zones(),
        **_param_fields(schedule.skill_key, work["params"], schedule.sensitive if schedule.owner == who.key else []),
        **shown.upcoming(schedule.cron, schedule.zone or "UTC", timezone.now()),
    }
    return render(request, "dashboard/schedules/form.html", context | more)


@require_http_methods(["GET", "POST"])
@needs("run")
def new(request: HttpRequest) -> HttpResponse:
    who, session_id = person(request.user), request.GET.get("session")
    draft, notes = drafts.of_session(lifecycle.seen_by(who, session_id), who) if session_id else (drafts.blank(who), [])
    if request.method == "POST":
        return go_to("schedule", editing.create(who, _changes_in(request, draft, who), scripted=draft.scripted).pk)
    if allowance := request.GET.get("allowance"):
        draft.options["allowance"] = allowances.usable(allowance, who).pk
    return _form(request, draft, who, notes=notes, is_new=True)


@require_http_methods(["GET", "POST"])
@needs("run")
def edit(request: HttpRequest, schedule_id: str) -> HttpResponse:
    schedule = editing.get(schedule_id, who := person(request.user))
    rights.check_manages(schedule, who)
    if request.method == "POST":
        saved = editing.change(schedule.pk, who, _changes_in(request, schedule, who))
        messages.success(request, "Saved. It stays paused until you press Resume." if saved.paused else "Saved.")
        return go_to("schedule", schedule.pk)
    takes_over = "This is somebody else's schedule. Saving makes it yours: it then runs with your rights and secrets."
    return _form(request, schedule, who, notes=[takes_over] if schedule.owner != who.key else [])


@require_GET
@needs("run")
def times(request: HttpRequest) -> HttpResponse:
    try:
        context = shown.upcoming(*_timing_in(request), timezone.now())
    except Refused as refusal:
        context = {"timing_problem": refusal}
    return render(request, "dashboard/schedules/times.html", context)


@require_GET
@needs("run")
def params(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/schedules/params.html", _param_fields(forms.field(request, "skill"), {}, []))
