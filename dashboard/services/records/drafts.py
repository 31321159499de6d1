"""Who sees which versions of skills. A draft from a private session is as private, until somebody releases it."""

from django.db.models import QuerySet
from pydantic import TypeAdapter, ValidationError

from agentcore.text import clean, shorten
from dashboard.access import Principal
from dashboard.audiences import ANYBODY
from dashboard.lib.errors import Refused
from dashboard.models import Skill, SkillVersion
from dashboard.models.privacy import hidden_from


def hidden(key: str) -> QuerySet[SkillVersion]:
    """The versions that the person or token with that key does not see."""
    return SkillVersion.objects.filter(hidden_from(key, SkillVersion), releases=None)


def versions_for(who: Principal) -> QuerySet[SkillVersion]:
    return SkillVersion.objects.exclude(pk__in=hidden(who.key).values("pk"))


def skills_for(who: Principal) -> QuerySet[Skill]:
    """The skills that have a version which the caller sees."""
    return Skill.objects.filter(pk__in=versions_for(who).values("skill"))


def is_private(version: SkillVersion) -> bool:
    return hidden(ANYBODY).filter(pk=version.pk).exists()


def check(who: Principal, key: str, number: int | str | None = None) -> None:
    """Refuse a skill or a version that is hidden from the caller, as if it did not exist."""
    if not (numbers := set(hidden(who.key).filter(skill__key=clean(key)).values_list("number", flat=True))):
        return
    if not skills_for(who).filter(key=key).exists():
        raise Refused(404, f'There is no skill "{shorten(key, 64)}".')
    if number is not None and _as_number(number) in numbers:
        raise Refused(404, f"{key} has no version {_as_number(number)}.")


def _as_number(given: int | str) -> int | None:
    """Read it as the API will, which also takes +2 and 2.0."""
    try:
        return TypeAdapter(int).validate_python(given)
    except ValidationError:
        return None
