"""Follows one row through its skill: where its steps put its values, and whether anything else moved the browser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from agentcore.browser.reading.facts import Facts
from agentcore.browser.reading.form_state import FormState, Held, PageField
from agentcore.security.gate.allowances.spellings import tidy
from agentcore.security.gate.calls import Call
from agentcore.security.gate.rules import Rule

# With "helped", a model or a person has acted too. With "lost", the page has also changed since.
Course = Literal["own", "helped", "lost"]
TICKED, UNTICKED = "ticked", "not ticked"


@dataclass(frozen=True)
class RowStep:
    """What a step of the skill does with the row's values."""

    index: int
    text: str = ""  # what it enters, with slots
    values: tuple[str, ...] | None = field(default=None, repr=False)  # the same, filled in. None if it enters no text
    is_whole: bool = True  # it replaces all that the field holds
    enters: frozenset[str] = frozenset()  # the columns in `text`
    chooses_by: frozenset[str] = frozenset()  # the columns in its address or its target


@dataclass(frozen=True)
class RowWrite:
    step: int
    method: str
    url: str


@dataclass(frozen=True)
class Entry:
    """A field that a step has set, as it was last seen."""

    step: RowStep
    field: PageField
    page: object = None


@dataclass(frozen=True)
class PageState:
    """The page just before one of a row's actions, with what that action enters."""

    row_id: str
    values: Mapping[str, str] = field(repr=False)
    step: int = 0
    course: Course = "own"
    led_by: frozenset[str] = frozenset()  # the columns that led to this page. With none, every row gets the same one
    address: str = ""
    action: str = ""  # the address of the target's form or link
    fields: Sequence[PageField] = field(default=(), repr=False)
    entries: Sequence[Entry] = field(default=(), repr=False)
    at_first: Mapping[int, list[str]] = field(default_factory=dict, repr=False)  # what fields came with, by serial
    page: object = None

    def entry_of(self, of: PageField) -> Entry | None:
        return next((each for each in self.entries if each.page == self.page and each.field.serial == of.serial), None)

    def came_with_the_page(self, of: PageField) -> bool:
        return not of.serial or of.kind == "button" or self.at_first.get(of.serial) == of.values

    def fields_for(self, call: Call) -> list[PageField]:
        """The named fields. The query of the form's address comes first, if the call has that query."""
        query = tuple(parse_qsl(urlsplit(self.action).query, keep_blank_values=True))
        in_address = [PageField(name=name, kind="hidden", held=(Held(value=text, label=text),)) for name, text in query]
        return [*(in_address if query == call.query else ()), *(each for each in self.fields if each.name)]

    @property
    def address_parts(self) -> dict[str, str]:
        """The parts of the page's address and of its form's, by their places."""
        found: dict[str, str] = {}
        for which, url in (("action", urlsplit(self.action)), ("address", urlsplit(self.address))):
            route, _, route_query = url.fragment.partition("?")
            found |= {f"{which}/{at}": unquote(part) for at, part in enumerate(url.path.split("/"))}
            found |= {f"{which}#{at}": unquote(part) for at, part in enumerate(route.split("/"))}
            found |= {f"{which}?{name}": text for name, text in parse_qsl(f"{url.query}&{route_query}")}
        return {place: part for place, part in found.items() if part}


def is_option(wanted: str, option: Held) -> bool:
    names = (option.label.casefold(), option.title.casefold() or None)
    return tidy(wanted).casefold() in names or tidy(wanted) == option.value != ""


def _once_entered(target: PageField, step: RowStep, ticks: bool | None) -> tuple[RowStep, PageField] | None:
    """The step and its field as they will be afterwards. A field can send at once, and the page then says nothing."""
    if target.kind == "box":
        is_on = target.is_radio or (not target.held if ticks is None else ticks)
        step = replace(step, text=TICKED if is_on else UNTICKED, values=("checked",) if is_on else (), is_whole=True)
        return step, target.model_copy(update={"held": target.offered if is_on else ()})
    if step.values is None:
        return None
    held = tuple(Held(value=text, label=text) for text in step.values)
    if target.kind in ("list", "lists"):
        by_label = sorted(target.offered, key=lambda each: each.label not in (step.values or ()))
        chosen = [next((each for each in by_label if is_option(text, each)), None) for text in step.values]
        held = tuple(each for each in target.offered if each in chosen)
    return step, target.model_copy(update={"held": held} if step.is_whole else {})


class Trail:
    """`writes` are what the skill's steps sent when they were recorded, each with its step."""

    def __init__(self, row_id: str, values: Mapping[str, str], writes: Sequence[tuple[int, Rule]], takeovers: int):
        self.row_id = row_id
        self.writes = writes
        self.latest: PageState | None = None
        self.approved: list[RowWrite] = []  # on a card
        self._values = values
        self._takeovers = takeovers
        self._step = RowStep(0)
        self._is_own_action = True
        self._course: Course = "own"
        self._helped_on: object = None
        self._entered: dict[str, object] = {}  # by column, the page where it was entered
        self._chosen_by: set[str] = set()
        self._entries: list[Entry] = []
        self._at_first: dict[object, dict[int, list[str]]] = {}

    def begin_step(self, step: RowStep) -> None:
        self._step = step
        self._chosen_by |= step.chooses_by

    def note_approved(self, call: Call, page: PageState | None) -> None:
        self.approved.append(RowWrite(page.step if page else self._step.index, call.method, call.url))

    def lose(self) -> None:
        """Note that the row's own steps do not account for where the browser is."""
        self._course = "lost"

    def note_action(self, *, is_own: bool, takeovers: int) -> None:
        """Note an action that may change the page, and how often a person has taken the controls."""
        self._is_own_action = is_own
        if takeovers != self._takeovers:
            self.lose()
        elif not is_own and self._course == "own":
            self._course = "helped"

    def see(
        self, document: object, state: FormState, target: Facts | None, *, ticks: bool | None = None, works: bool = True
    ) -> PageState:
        """Take in the page before an action. `works`: the action sets its target, if that holds a value."""
        place = document, state.address
        if self._course == "helped":
            self._helped_on = self._helped_on or place
            self._course = "helped" if self._helped_on == place else "lost"
        at_first = self._at_first.setdefault(document, {})
        for each in state.fields:
            at_first.setdefault(each.serial, each.values)
        shown = {each.serial: each for each in (*state.fields, *state.others)}
        self._entries = [_seen_again(each, shown) if each.page == document else each for each in self._entries]
        led_by = self._chosen_by | {column for column, where in self._entered.items() if where != place}
        aimed_at = shown.get(target.serial) if target and works and self._is_own_action else None
        if aimed_at and (entered := _once_entered(aimed_at, self._step, ticks)):
            self._enter(Entry(*entered, document), shown)
        self._entered = dict.fromkeys(self._step.enters, place) | self._entered
        self.latest = PageState(
            row_id=self.row_id,
            values=self._values,
            step=self._step.index,
            course=self._course,
            led_by=frozenset(led_by),
            address=state.address,
            action=(target.href or (target.form.action if target.form else "")) if target else "",
            fields=[shown[each.serial] for each in state.fields],
            entries=tuple(self._entries),
            at_first=at_first,
            page=document,
        )
        return self.latest

    def continued(self, page: PageState) -> PageState:
        """The page of an earlier action, for the step that answers its dialog."""
        self.latest = replace(page, step=self._step.index, course=self._course)
        return self.latest

    def _enter(self, entry: Entry, shown: dict[int, PageField]) -> None:
        field = entry.field
        group = [each for each in shown.values() if field.is_radio and each.is_radio and each.name == field.name != ""]
        shown |= {each.serial: each.model_copy(update={"held": ()}) for each in group} | {field.serial: field}
        replaced = {field.serial, *(each.serial for each in group)}
        kept = [each for each in self._entries if not (each.page == entry.page and each.field.serial in replaced)]
        self._entries = [*kept, entry]


def _seen_again(entry: Entry, shown: Mapping[int, PageField]) -> Entry:
    """The entry with its field as it is now. A page may have drawn that anew."""
    old = entry.field
    alike = [each for each in shown.values() if (each.name, each.label, each.kind) == (old.name, old.label, old.kind)]
    return replace(entry, field=shown.get(old.serial) or (alike[0] if len(alike) == 1 else old))
