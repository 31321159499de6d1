"""Clears, renames and deletes a profile, and with it the sessions, schedules and jobs that use it."""

from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore import states
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Instruction, LastAddress, Profile, Schedule, Session, SkillJob
from dashboard.models.two_person import Requirement
from dashboard.services import approvals, audit
from dashboard.services.queue import placement
from dashboard.services.schedules import outcomes
from dashboard.services.team import privacy, requirements
from dashboard.services.vault import profiles


@dataclass(frozen=True)
class Uses:
    """How many things use a profile. `jobs` are files of rows that were checked and have not started."""

    open_sessions: int
    schedules: int
    jobs: int


def _naming(profile: Profile, *, options: str, own_profile: str, owner: str) -> Q:
    """Match the stored options of a session that would get this profile. The arguments say where they are."""
    kind, _, name = profile.key.partition(":")
    if kind == "name":
        return Q(**{f"{options}__profile__regex": f"^{name.replace('.', '[.]')}$"})  # SQLite reads "true" as JSON
    names_none = Q(**{f"{options}__profile": ""}) | Q(**{f"{options}__profile__isnull": True})
    return names_none & Q(**{own_profile: True, owner: name})


def _schedules(profile: Profile) -> QuerySet[Schedule]:
    return Schedule.objects.filter(_naming(profile, options="options", own_profile="own_profile", owner="owner"))


def _jobs(profile: Profile) -> QuerySet[SkillJob]:
    places = {name: f"planned__{name}" for name in ("options", "own_profile", "owner")}
    return SkillJob.objects.filter(_naming(profile, **places))


def _open_sessions(profile: Profile) -> QuerySet[Session]:
    """The sessions that have a browser, or would go on in one."""
    waiting = Q(state__in=(*states.UNFINISHED, "queued")) | Q(pk__in=Instruction.objects.values("session"))
    return Session.objects.filter(Q(placement__isnull=False) | waiting, profile=profile)


def uses(profile: Profile) -> Uses:
    return Uses(_open_sessions(profile).count(), _schedules(profile).count(), _jobs(profile).count())


def is_limited(profile: Profile) -> bool:
    """Whether an admin has set a limit on it, which a new profile of the same name would not have."""
    return profile.ceiling != "open" or Requirement.objects.filter(profile=profile).exists()


def _owned(profile_id: int, who: Principal) -> Profile:
    if not who.is_admin:
        who.require("run")
    profile = profiles.get(profile_id, who)
    if not (who.is_admin or profile.owner == who.key):
        raise Refused(403, f"Only an admin or its owner can change the profile {profile}.")
    return profile


def _lock(profile: Profile) -> None:
    if not Profile.objects.filter(pk=profile.pk, key=profile.key).update(updated_at=timezone.now()):
        raise Refused(409, "The profile was renamed or deleted just now. Reload the page.")


def _instruct(sessions: QuerySet[Session], who: Principal, kind: str, why: str) -> int:
    """Instruct each session, whoever may see it, and deny what it holds: that would go with the old login."""
    session_ids = list(sessions.order_by("pk").values_list("pk", flat=True))
    for session_id in filter(placement.locked, session_ids):
        Instruction.objects.create(session_id=session_id, kind=kind, by=who.name, payload={})
        placement.notify_worker(session_id)
        approvals.deny_all(session_id, who.name, why)
    return len(session_ids)


@transaction.atomic
def clear(profile_id: int, who: Principal) -> int:
    """Empty a profile, and have its open browsers closed. Return how many sessions are told to."""
    _lock(profile := _owned(profile_id, who))
    Profile.objects.filter(pk=profile.pk).update(login={})
    placed = Session.objects.filter(profile=profile, placement__isnull=False)
    told = _instruct(placed, who, profiles.CLEARING, "The profile was cleared.")
    LastAddress.objects.filter(session__profile=profile).delete()
    audit.record(who, "profile", f"Cleared the profile {profile}")
    return told


def _move_name(profile: Profile, who: Principal, key: str, label: str) -> list[Schedule]:
    """Give a profile another key and label, and put the label in all stored options. Return its schedules."""
    # A schedule that starts a run holds its own row and then needs the profile's, so the order here is the same.
    schedules = list(_schedules(profile).select_for_update(no_key=True).order_by("pk"))
    jobs = list(_jobs(profile).select_for_update(no_key=True).order_by("pk"))
    _lock(profile)
    if is_limited(Profile.objects.defer("login").get(pk=profile.pk)) and not who.is_admin:
        raise Refused(403, f"An admin has set limits on the profile {profile}, so only an admin can do this.")
    privacy.remember_name(profile)
    Profile.objects.filter(pk=profile.pk).update(key=key, label=label)
    for schedule in schedules:
        schedule.options["profile"] = label
        schedule.save(update_fields=["options"])
    for job in jobs:
        assert job.planned
        job.planned["options"]["profile"] = label
        job.save(update_fields=["planned"])
    # A default sandbox is found by its options, where the old name now means another profile.
    Session.objects.filter(profile=profile).exclude(default_of="").update(default_of="")
    return schedules


def rename(profile_id: int, name: str, who: Principal) -> Profile:
    profile = _owned(profile_id, who)
    if not profile.key.startswith("name:"):
        raise Refused(409, f"{profile} is the profile that its owner gets without naming one, so it keeps its name.")
    profiles.check_name(name)
    if name == profile.label:
        return profile
    try:
        with transaction.atomic():
            _move_name(profile, who, f"name:{name}", name)
            audit.record(who, "profile", f"Renamed the profile {profile} to {name}")
    except IntegrityError:
        raise Refused(409, f"There is a profile named {name} already. Choose another name.") from None
    return profiles.get(profile_id, who)


@transaction.atomic
def delete(profile_id: int, who: Principal) -> Uses:
    """Delete a profile's logins and free its name. Return what used it.

    Its row stays, out of every list, since it says who may read its sessions and under which limits they ran.
    """
    used_by = uses(profile := _owned(profile_id, who))
    schedules = _move_name(profile, who, f"{profiles.DELETED}{profile.pk}", f"{profile}{profiles.DELETED_MARK}")
    requirements.check_may_delete(profile)
    Profile.objects.filter(pk=profile.pk).update(login={})
    audit.record(who, "profile", f"Deleted the profile {profile}")
    for schedule in schedules:
        outcomes.pause(schedule, "profile", f"Its profile, {profile}, was deleted. Edit it, and choose another.")
    _instruct(_open_sessions(profile), who, "close", "The profile was deleted.")
    LastAddress.objects.filter(session__profile=profile).delete()
    return used_by
