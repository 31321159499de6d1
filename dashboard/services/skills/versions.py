"""Versions of skills, and their releases."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from agentcore.security.gate.quorum import Backing
from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import Definition
from agentcore.text import clean, map_strings, shorten
from dashboard.access import Principal
from dashboard.audiences import ANYBODY
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Release, Session, Skill, SkillRun, SkillVersion
from dashboard.services import audit, voters
from dashboard.services.records import drafts

RULE_DAYS = 30
_KEY = re.compile(r"\w[\w.-]{0,63}")
_MOST_LISTED = 50


def get_skill(key: str) -> Skill:
    skill = Skill.objects.select_related("active__version").filter(key=clean(key)).first()
    return or_404(skill, f'There is no skill "{shorten(key, 64)}".')


def version_of(skill: Skill, number: int) -> SkillVersion:
    if not (0 < number < 2**31 and (version := skill.versions.filter(number=number).first())):
        raise Refused(404, f"{skill} has no version {number}.")
    return version


def active_release(skill: Skill) -> Release:
    return or_404(skill.active, f"{skill} has no active release. Review a version and release it.")


@transaction.atomic
def add_version(key: str, definition: Definition, **columns: Any) -> SkillVersion:
    if not _KEY.fullmatch(key):
        raise Refused(400, "A skill's key has up to 64 letters, digits, dots, hyphens and underscores.")
    skill = Skill.objects.select_for_update().get(pk=Skill.objects.get_or_create(key=key)[0].pk)
    number = (skill.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    content = map_strings(definition.model_dump(mode="json", exclude_defaults=True), clean)
    return skill.versions.create(number=number, content=content, **columns)


def _made_from(parent: SkillVersion) -> dict[str, Any]:
    return {"parent": parent.number, "baseline_ms": parent.baseline_ms, "baseline_tokens": parent.baseline_tokens}


def edit(key: str, definition: Definition, who: Principal, parent: SkillVersion | None) -> SkillVersion:
    who.require("run")
    if parent and definition == parent.definition:
        raise Refused(400, "Nothing was changed.")
    return add_version(key, definition, origin="edit", author=who.name, **_made_from(parent) if parent else {})


@transaction.atomic
def offer_repair(release_id: str, repaired: Definition, note: str, session_id: str) -> int:
    """Save a repair as a draft, and return its number. An equal draft is reused, as every row meets the same change."""
    parent = Release.objects.select_related("version__skill").get(pk=release_id).version
    source = Session.objects.get(pk=session_id).source
    of_others = drafts.hidden(ANYBODY).exclude(source_profile=source).values("pk")
    for offered in parent.skill.versions.filter(origin="repair", parent=parent.number).exclude(pk__in=of_others):
        if list(map(str, offered.definition.steps)) == list(map(str, repaired.steps)):
            return offered.number
    columns = {"origin": "repair", "author": "The agent", "note": note, "session_id": session_id}
    return add_version(parent.skill.key, repaired, **columns, **_made_from(parent)).number


@transaction.atomic
def release(key: str, number: int, who: Principal, rules: Sequence[Rule] = ()) -> Release:
    """Make a version the active one, with newly granted rules. It runs in others' sessions, so it takes an approver."""
    who.require("approve")
    drafts.check(who, key, number)
    version = version_of(skill := get_skill(key), number)
    if foreign := next((rule for rule in rules if rule not in version.definition.writes), None):
        raise Refused(400, f"No step of version {number} sends {foreign}.")
    granted = [rule.model_dump() for rule in dict.fromkeys(rules)]
    until = timezone.now() + timedelta(days=RULE_DAYS) if rules else None
    skill.active = made = version.releases.create(
        released_by=who.name, rules=granted, rules_until=until, votes=[voters.vote_of(who)]
    )
    skill.save(update_fields=["active"])
    audit.record(who, "skill", f"Released version {number} of {skill}")
    for rule in dict.fromkeys(rules):
        audit.record(who, "rule", f"Allowed {rule} while version {number} of {skill} is replayed")
    return made


def previous_version(skill: Skill) -> int | None:
    active_version = skill.active.version_id if skill.active else 0
    earlier = Release.objects.filter(version__skill=skill).exclude(version=active_version)
    return earlier.order_by("-created_at").values_list("version__number", flat=True).first()


def roll_back(key: str, who: Principal) -> Release:
    who.require("approve")
    if (number := previous_version(get_skill(key))) is None:
        raise Refused(409, f"No other version of {key} has been released.")
    return release(key, number, who)


@transaction.atomic
def withdraw(key: str, who: Principal) -> None:
    who.require("approve")
    Skill.objects.filter(pk=(skill := get_skill(key)).pk).update(active=None)
    audit.record(who, "skill", f"Withdrew the release of {skill}")


@transaction.atomic
def revoke_rules(key: str, who: Principal) -> None:
    who.require("approve")
    Release.objects.filter(pk=active_release(skill := get_skill(key)).pk).update(rules=[], rules_until=None)
    audit.record(who, "rule", f"Revoked the rules of {skill}")


@transaction.atomic
def delete(key: str, who: Principal) -> None:
    who.require("admin")
    skill = get_skill(key)
    if SkillRun.objects.filter(job__skill=skill, state__in=SkillRun.UNDER_WAY).exists():
        raise Refused(409, f"{skill} is running. Stop it first.")
    audit.record(who, "skill", f"Deleted {skill}")
    skill.delete()


def granted(release_id: str) -> set[Rule]:
    """The rules of a release. Empty once another has replaced it, even for a run that is under way."""
    skill = Skill.objects.select_related("active").filter(active=release_id).first()
    return {Rule(**rule) for rule in skill.active.live_rules} if skill and skill.active else set()


def backing(release_id: str, session_id: str) -> Backing:
    votes = Release.objects.filter(pk=release_id).values_list("votes", flat=True).first()
    return voters.InSession(session_id).backing(votes or [])


def catalogue() -> list[str]:
    lines = []
    active = Release.objects.filter(pk__in=Skill.objects.values("active")).select_related("version__skill")
    for release in active.order_by("-created_at")[:_MOST_LISTED]:
        content = release.version.content
        names = [each["name"] + ("?" if "default" in each else "") for each in content.get("parameters", [])]
        about = shorten(" ".join(content.get("description", "").split()), 200)
        lines.append(f"- {release.version.skill}({', '.join(names)}): {about}".rstrip(": "))
    return sorted(lines)
