"""Makes, changes, pauses and deletes schedules."""

from typing import Annotated, Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone as clock
from pydantic import AfterValidator, Field

from agentcore.agent.answers import check_schema
from agentcore.policies import POLICIES
from agentcore.text import clean, map_strings, shorten
from dashboard.access import Principal
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Schedule
from dashboard.services import audit, votes
from dashboard.services.allowances import sharing as allowances
from dashboard.services.schedules import rights, timing
from dashboard.services.sessions.lifecycle import MAX_MESSAGE_CHARACTERS, Options
from dashboard.services.skills import versions
from dashboard.services.vault import profiles, secrets

MOST_PER_OWNER = 500
Cron = Annotated[str, Field(max_length=200), AfterValidator(timing.check_cron)]
Zone = Annotated[str, AfterValidator(timing.check_zone)]
_NO_SUCH = "There is no such schedule."
_OUTLINE = {"title", "cron", "timezone", "paused"}  # the fields that do not change what a run does


class Changes(Options):
    """A schedule's fields. Only those that were given count."""

    title: str = Field("", max_length=200)
    cron: Cron = ""
    timezone: Zone = "UTC"
    paused: bool = False
    message: str = Field("", max_length=MAX_MESSAGE_CHARACTERS)
    output_schema: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = None
    skill: str = ""
    params: dict[str, str] = {}
    repair: bool = True
    own_profile: bool = True


def visible_to(who: Principal) -> QuerySet[Schedule]:
    """A schedule is as private as its profile. Its owner always sees it, so that they can mend or delete it."""
    return who.visible(Schedule.objects.all()) | Schedule.objects.filter(owner=who.key)


def get(schedule_id: str, who: Principal) -> Schedule:
    return or_404(visible_to(who).filter(pk=clean(schedule_id)).first(), _NO_SUCH)


def locked(schedule_id: str, who: Principal) -> Schedule:
    who.require("run")
    return or_404(visible_to(who).select_for_update(no_key=True).filter(pk=clean(schedule_id)).first(), _NO_SUCH)


def _set_skill(schedule: Schedule, changes: Changes) -> None:
    """Set the skill and its values. A sensitive value that is left out stays, since nobody can read it to resend it."""
    if changes.skill:
        skill = versions.get_skill(changes.skill)
        if skill.pk != schedule.skill_id:
            schedule.params, schedule.sensitive = {}, []
        schedule.skill, schedule.skill_key = skill, skill.key
    schedule.message, schedule.output_schema, schedule.scripted = "", None, False
    definition = rights.definition_of(schedule)
    hidden = {each.name for each in definition.parameters if each.sensitive}
    if "params" in changes.model_fields_set:
        kept = {name: value for name, value in schedule.params.items() if name in hidden}
        named = {getattr(definition.parameter(name), "name", name): value for name, value in changes.params.items()}
        schedule.params = kept | {name: clean(value) for name, value in named.items()}
        schedule.sensitive = sorted(hidden & set(schedule.params))


def _set_task(schedule: Schedule, changes: Changes) -> None:
    if changes.params:
        raise Refused(400, "Only a skill takes params.")
    schedule.skill, schedule.skill_key, schedule.params, schedule.sensitive = None, "", {}, []
    message = clean(changes.message)
    # The text that was shown has its secrets masked, and must not replace the stored one.
    if "message" in changes.model_fields_set and message != secrets.redact_for(schedule.owner, schedule.message):
        schedule.message, schedule.scripted = message, False
    if "output_schema" in changes.model_fields_set:
        schedule.output_schema = map_strings(changes.output_schema, clean)
    if not (schedule.message.strip() or schedule.scripted):
        raise Refused(400, "Give either a message or a skill.")


def _set_options(schedule: Schedule, changes: Changes, who: Principal) -> None:
    given = changes.model_fields_set
    for name in given & {"repair", "own_profile"}:
        setattr(schedule, name, getattr(changes, name))
    if changes.allowance and changes.allowance != schedule.options.get("allowance"):
        allowances.usable(changes.allowance, who)
    options = schedule.options | changes.model_dump(include=given & set(Options.model_fields))
    if "policy" not in options:  # fixed now, so that a limit that is raised later does not loosen it
        profile = profiles.named(changes.profile, who) if changes.profile else profiles.own(who)
        ceiling = profile.ceiling if changes.profile or schedule.own_profile else "open"
        options["policy"] = min(changes.policy, who.ceiling, ceiling, key=POLICIES.index)
    schedule.options = Options.model_validate(options).model_dump()


def _set_work(schedule: Schedule, changes: Changes, who: Principal) -> None:
    """Set what a run does. Whoever sets it becomes the owner, and gets none of the last owner's hidden values."""
    if changes.skill and changes.message.strip():
        raise Refused(400, "Give either a message or a skill, not both.")
    if schedule.owner != who.key:
        schedule.message = secrets.redact_for(schedule.owner, schedule.message)
        schedule.params = {name: value for name, value in schedule.params.items() if name not in schedule.sensitive}
        schedule.owner, schedule.sensitive = who.key, []
        votes.recount_on_commit()  # they are now an author of its runs
    try:
        is_skill = changes.skill or (schedule.skill_key and not changes.message.strip())
        (_set_skill if is_skill else _set_task)(schedule, changes)
        _set_options(schedule, changes, who)
        rights.check(schedule, who)
    except Refused as refusal:
        raise Refused(400 if refusal.status == 404 else refusal.status, str(refusal)) from None


def _set_title(schedule: Schedule, title: str) -> None:
    text = title.strip() or schedule.message or (f"Skill {schedule.skill_key}" if schedule.skill_key else "Demo")
    schedule.title = shorten(" ".join(secrets.redact_for(schedule.owner, text).split()), 200)


def _start_clock(schedule: Schedule) -> None:
    schedule.pause_code = schedule.pause_reason = ""
    schedule.next_at = timing.next_after(schedule.cron, schedule.zone, clock.now())


def _pause(schedule: Schedule, who: Principal) -> None:
    schedule.next_at, schedule.pause_code, schedule.pause_reason = None, "by_hand", f"Paused by {who.name}."


def _summary(schedule: Schedule) -> str:
    options = schedule.options
    parts = [
        f"{schedule.cron} in {schedule.zone}",
        f"the skill {schedule.skill_key}" if schedule.skill_key else "a task",
    ]
    parts += [
        f"{name.replace('_', ' ')} {options[name]}"
        for name in ("policy", "profile", "write_origin", "allowance")
        if options[name]
    ]
    return f"“{schedule}”: {', '.join(parts)}"


@transaction.atomic
def create(who: Principal, changes: Changes, *, scripted: bool = False) -> Schedule:
    who.require("run")
    if not changes.cron:
        raise Refused(400, "cron: Field required")
    if Schedule.objects.filter(owner=who.key).count() >= MOST_PER_OWNER:
        raise Refused(429, f"You have {MOST_PER_OWNER} schedules, which is the limit. Delete one first.")
    schedule = Schedule(owner=who.key, cron=changes.cron, zone=changes.timezone, scripted=scripted)
    _set_work(schedule, changes, who)
    _set_title(schedule, changes.title)
    if changes.paused:
        _pause(schedule, who)
    else:
        _start_clock(schedule)
    schedule.save(force_insert=True)
    audit.record(who, "schedule", f"Made the schedule {_summary(schedule)}")
    return schedule


def _edit(schedule: Schedule, changes: Changes, who: Principal) -> None:
    rights.check_manages(schedule, who)
    given, owner, times = changes.model_fields_set, schedule.owner, (schedule.cron, schedule.zone)
    if given - _OUTLINE:
        _set_work(schedule, changes, who)
        schedule.failures_since = clock.now()
    if "title" in given:
        _set_title(schedule, changes.title)
    schedule.cron = changes.cron or schedule.cron
    schedule.zone = changes.timezone if "timezone" in given else schedule.zone
    if times != (schedule.cron, schedule.zone) and not schedule.paused:
        _start_clock(schedule)
    verb = "Changed" if schedule.owner == owner else "Changed, and became the owner of,"
    audit.record(who, "schedule", f"{verb} the schedule {_summary(schedule)}")


def _resume(schedule: Schedule, who: Principal) -> None:
    """Go on from now. The times that passed during the pause were not missed."""
    rights.check_manages(schedule, who)
    if obstacle := rights.obstacle(schedule):
        raise Refused(409, f"This schedule could not run. {obstacle} Edit it first.")
    _start_clock(schedule)
    schedule.failures_since = clock.now()
    audit.record(who, "schedule", f"Resumed the schedule “{schedule}”")


@transaction.atomic
def change(schedule_id: str, who: Principal, changes: Changes) -> Schedule:
    schedule, given = locked(schedule_id, who), changes.model_fields_set
    if given - {"paused"}:
        _edit(schedule, changes, who)
    if changes.paused and not schedule.paused:
        _pause(schedule, who)
        audit.record(who, "schedule", f"Paused the schedule “{schedule}”")
    elif "paused" in given and schedule.paused and not changes.paused:
        _resume(schedule, who)
    schedule.save()
    return schedule


@transaction.atomic
def delete(schedule_id: str, who: Principal) -> None:
    """Delete a schedule and its list of runs. Its sessions stay, and one that is at work goes on."""
    schedule = locked(schedule_id, who)
    if not who.is_admin:
        rights.check_manages(schedule, who)
    audit.record(who, "schedule", f"Deleted the schedule “{schedule}”")
    schedule.delete()
