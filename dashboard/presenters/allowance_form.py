"""What the form under "Allow more like this" starts from."""

from dataclasses import dataclass
from typing import Any

from agentcore.security.gate.allowances.drafts import Draft, DraftField
from agentcore.security.gate.allowances.lines import plain_number

PERIODS = {"all": "in all", "run": "in each run", "day": "a day (UTC)", "week": "a week (UTC)"}
_LARGEST_AMOUNT = 999  # a larger number is more often an id or a postcode, which a range would not suit
_ROOM_FOR_TEXT = 100


@dataclass(frozen=True)
class FieldChoice:
    """A field of the request, with its inputs. Their names start with `key`."""

    key: str
    field: DraftField

    @property
    def is_number(self) -> bool:
        return not self.field.masked and plain_number(self.field.value) is not None

    @property
    def kinds(self) -> dict[str, str]:
        """The limits to choose from. A hidden value gets none that would have to spell it out."""
        limit = self.field.limit
        kinds = {"": "Choose…"} if not limit else {"fixed": "As the page has it" if limit.unchanged else "Only this"}
        if not self.field.masked:
            kinds |= {"range": "A number range", "list": "One of a list"}
        kinds["length"] = "Up to a length"
        if limit and not (limit.unchanged or self.field.changed):
            kinds["unchanged"] = "As the page has it"
        return kinds | {"any": "Anything"}

    @property
    def kind(self) -> str:
        number = plain_number(self.field.value) if self.is_number and self.field.changed else None
        return "range" if number is not None and 0 < number <= _LARGEST_AMOUNT else next(iter(self.kinds))

    @property
    def bounds(self) -> tuple[str, str]:
        if not self.is_number or (number := plain_number(self.field.value)) is None:
            return "", ""
        return "1" if number >= 1 else self.field.value, self.field.value

    @property
    def keyboard(self) -> str:
        """A phone's keys for numbers have no minus sign."""
        return "text" if self.field.value.startswith("-") else "decimal"

    @property
    def length(self) -> int:
        return max(_ROOM_FOR_TEXT, len(self.field.value))


def choices_for(number: int, draft: Draft) -> list[FieldChoice]:
    return [FieldChoice(f"{number}.{at}", field) for at, field in enumerate(draft.fields)]


def part_for(number: int, draft: Draft) -> dict[str, Any]:
    """The part of the form for one of the card's calls."""
    choices = choices_for(number, draft)
    changed = [each for each in choices if each.field.changed or not each.field.limit]
    fixed = [each for each in choices if each not in changed]
    numbers = [each for each in (*changed, *fixed) if each.is_number]
    return {"number": number, "draft": draft, "changed": changed, "fixed": fixed, "numbers": numbers}
