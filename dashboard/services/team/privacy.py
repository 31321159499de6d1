"""Makes a profile's sessions private to its owner and to those it is shared with."""

from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from dashboard.access import Principal
from dashboard.audiences import admits
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Profile
from dashboard.models.privacy import Audience
from dashboard.services import audit
from dashboard.services.records import sources
from dashboard.services.team import sharing


@transaction.atomic
def set_private(profile_id: int, who: Principal, *, private: bool) -> Profile:
    """Hide or show all the profile's sessions, past ones too. Whoever may share the profile may do it."""
    who.require("run")
    # Sharing takes this lock too, so the audience is never made from an old list.
    locked = Profile.objects.select_for_update(no_key=True).defer("login").filter(pk=profile_id)
    profile, directory = or_404(locked.first(), "There is no such profile."), sharing.Directory()
    if not directory.may_share(profile, who):
        raise Refused(403, f"Only {directory.name(profile.owner)} can say who sees this profile's sessions.")
    if private == (profile.audience is not None):
        return profile
    if private:
        sources.claim(profile)
        Audience.objects.create(pk=profile.pk, keys=profile.members, profile_keys=[profile.key])
        audit.record(who, "profile", f"Made the sessions of the profile {profile} private")
    else:
        Audience.objects.filter(pk=profile.pk).delete()
        audit.record(who, "profile", f"Opened the sessions of the profile {profile} to everybody")
    sharing.announce_audiences()
    return profile


def remember_name(profile: Profile) -> None:
    """Note a profile's key before it is renamed or deleted. The caller has locked the profile."""
    if (audience := Audience.objects.filter(pk=profile.pk).first()) and profile.key not in audience.profile_keys:
        Audience.objects.filter(pk=profile.pk).update(profile_keys=[*audience.profile_keys, profile.key])


@receiver(post_save, sender=Profile)
def _inherit(instance: Profile, created: bool, **_: object) -> None:
    """Start a profile private if its maker knew that name as private. Else deleting one would open their next task."""
    if not created or instance.key.startswith("session:"):
        return
    if any(instance.key in each.profile_keys and admits(each.keys, instance.owner) for each in Audience.objects.all()):
        Audience.objects.create(pk=instance.pk, keys=instance.members, profile_keys=[instance.key])
        audit.record("Pilothouse", "profile", f"Made the sessions of {instance} private, like the last of that name")
