"""Keeps `source_profile` on the rows that show a profile's work without having its session."""

from typing import Any

from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver

from dashboard.models import Profile, Schedule, ScheduleRun, Session, SkillJob, SkillVersion


def _key_of(options: dict[str, Any], owner: str, *, own_profile: bool) -> str:
    """The key of the profile that a session with these options gets. Empty if it starts signed out."""
    return f"name:{options['profile']}" if options.get("profile") else f"own:{owner}" if own_profile else ""


def _key_of_job(planned: dict[str, Any]) -> str:
    return _key_of(planned["options"], planned["owner"], own_profile=planned["own_profile"])


def _set_source(row: Schedule | SkillJob, key: str, owner: str) -> None:
    """A row keeps its source if its profile is gone, or if the name has become somebody else's."""
    if not key:
        row.source_profile = None
    elif (profile := Profile.objects.defer("login").filter(key=key).first()) and profile.is_open_to(owner):
        row.source_profile = profile.pk


@receiver(pre_save, sender=Schedule)
def _of_schedule(instance: Schedule, **_: object) -> None:
    _set_source(instance, _key_of(instance.options, instance.owner, own_profile=instance.own_profile), instance.owner)


@receiver(pre_save, sender=SkillJob)
def _of_checked_job(instance: SkillJob, **_: object) -> None:
    if instance.planned and not instance.source_profile:
        _set_source(instance, _key_of_job(instance.planned), instance.planned["owner"])


@receiver(pre_save, sender=SkillVersion)
def _of_draft(instance: SkillVersion, **_: object) -> None:
    """A draft has its session's source, or else that of the draft which it was made from."""
    if instance.session:
        instance.source_profile = instance.session.source
    elif instance.parent and (parent := instance.skill.versions.filter(number=instance.parent, releases=None).first()):
        instance.source_profile = parent.source_profile or (parent.session.source if parent.session else None)


@receiver(pre_delete, sender=Session)
def _hand_down(instance: Session, **_: object) -> None:
    for model in (SkillJob, SkillVersion, ScheduleRun):
        model.objects.filter(session=instance).update(source_profile=instance.source)


def claim(profile: Profile) -> None:
    """Name the profile on its rows that were stored before it, or before rows named their profile."""
    Session.objects.filter(profile=profile, source_profile=None).update(source_profile=profile.pk)
    schedules = Schedule.objects.filter(source_profile=None).only("options", "owner", "own_profile")
    its = [
        each.pk for each in schedules if _key_of(each.options, each.owner, own_profile=each.own_profile) == profile.key
    ]
    Schedule.objects.filter(pk__in=its).update(source_profile=profile.pk)
    jobs = SkillJob.objects.filter(source_profile=None, planned__isnull=False).values_list("pk", "planned")
    checked = [job_id for job_id, planned in jobs if planned and _key_of_job(planned) == profile.key]
    SkillJob.objects.filter(pk__in=checked).update(source_profile=profile.pk)
