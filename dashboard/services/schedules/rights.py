"""Whether a schedule's owner may start its work. It is asked when a schedule is saved, and before every run."""

from agentcore.errors import NotUnderstood
from agentcore.skills.definition import Definition
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, Schedule, Skill
from dashboard.services import permissions, principals
from dashboard.services.sessions.lifecycle import Options
from dashboard.services.skills import versions
from dashboard.services.vault import profiles


class OwnerIsGone(Refused):
    """The owner may start nothing at all, so another try would fail too."""


def owner_of(schedule: Schedule) -> Principal:
    owner = principals.with_key(schedule.owner)
    if owner is None:
        is_person = schedule.owner.startswith("user-")
        raise OwnerIsGone(403, "Its owner was removed." if is_person else "Its owner's token is no longer valid.")
    if "run" not in owner.scopes:
        raise OwnerIsGone(403, f"Its owner, {owner.name}, may no longer start sessions.")
    return owner


def definition_of(schedule: Schedule) -> Definition:
    """The active release of the schedule's skill. A new skill under a deleted one's key is another skill."""
    if not (skill := Skill.objects.select_related("active__version").filter(pk=schedule.skill_id or 0).first()):
        raise Refused(409, f"The skill {schedule.skill_key} was deleted.")
    return versions.active_release(skill).version.definition


def _check_params(schedule: Schedule) -> None:
    definition = definition_of(schedule)
    if definition.takes_files:
        raise Refused(400, f"The skill {schedule.skill_key} takes a file, and a scheduled run has none.")
    for each in definition.parameters:
        if each.name in schedule.sensitive and not each.sensitive:
            raise Refused(409, f"The active release would show the sensitive value of {each.name}. Enter it again.")
    try:
        definition.values_from(schedule.params)
    except NotUnderstood as error:
        raise Refused(400, str(error)) from None


def _check_allowance(allowance_id: str, owner: Principal) -> None:
    """Refuse an allowance that is not the owner's to use. One that has lapsed stops no run: its writes just ask."""
    allowance = Allowance.objects.filter(pk=allowance_id).first()
    if not (allowance and allowance.is_open_to(owner.key)):
        raise Refused(403, f"Its allowance is no longer shared with {owner.name}.")


def check(schedule: Schedule, owner: Principal) -> None:
    """Refuse work that this owner could not start by hand."""
    options = Options.model_validate(schedule.options)
    label, ceiling = None, None
    if options.profile or schedule.own_profile:
        profile = profiles.named(options.profile, owner) if options.profile else profiles.own(owner)
        label, ceiling = profile.label, profile.ceiling
    permissions.check_policy(owner, options.policy, options.write_origin, label, ceiling)
    if options.allowance:
        _check_allowance(options.allowance, owner)
    if schedule.skill_key:
        _check_params(schedule)


def obstacle(schedule: Schedule) -> str:
    """Why the next run would be refused, or the empty text."""
    try:
        check(schedule, owner_of(schedule))
    except Refused as refusal:
        return str(refusal)
    return ""


def may_manage(schedule: Schedule, who: Principal) -> bool:
    return "run" in who.scopes and (schedule.owner == who.key or who.is_admin)


def check_manages(schedule: Schedule, who: Principal) -> None:
    """Refuse all but the owner and admins. Pausing needs less, since it gives the schedule no work."""
    who.require("run")
    if not may_manage(schedule, who):
        raise Refused(403, "This schedule runs with its owner's rights, so only its owner or an admin can do this.")
    if schedule.owner != who.key:
        permissions.check_policy(who, schedule.options["policy"], schedule.options["write_origin"])
