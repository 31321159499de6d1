"""What the browser says about a target, as opposed to what a model claims. Filled by js/world/facts.js."""

from typing import Any, Literal

from pydantic import BaseModel

FieldKind = Literal["", "password", "code", "card", "username"]
MOST_FORM_FIELDS = 60  # that js/world/facts.js lists
_INCIDENTAL = ("box", "just_scrolled", "as_pictured", "edits", "field", "record", "room_around", "serial")


class Box(BaseModel):
    x: float
    y: float
    width: float
    height: float


class FormField(BaseModel):
    label: str
    name: str
    value: str
    kind: FieldKind
    changed: bool


class Naming(BaseModel):
    """A control in words that outlast the visit. `number` tells it from others with the same words."""

    page: str
    role: str
    name: str
    within: str
    number: int = 1


class Edit(BaseModel):
    """A field that differs from what it held before. One that is `gone` had left the page before the action."""

    id: int
    version: int
    label: str
    name: str
    before: str
    after: str
    kind: FieldKind
    gone: bool


class Timer(BaseModel):
    """What the page says of a timer that sent a call: when it was set, by `monotonic`, and its delay in seconds."""

    set_at: float
    period: float
    by_input: bool  # set in answer to a click, a key or the like


class Form(BaseModel):
    action: str
    method: str
    submit_label: str
    submit_names: list[str]
    submit_control: Naming | None = None


class Facts(BaseModel):
    role: str
    name: str
    text: str
    tag: str
    type: str
    field_name: str
    kind: FieldKind
    editable: bool
    disabled: bool
    checked: bool | None
    mixed: bool = False
    submits: bool
    href: str
    origin: str
    form: Form | None
    fields: list[FormField]
    control: Naming
    field: Edit | None  # its own value, if it holds one
    edits: list[Edit]
    record: str  # what it belongs to, for a reader: its row, its dialog or the page
    room_around: tuple[float, float, float, float]  # from its left, top, right and bottom to those of its form
    box: Box
    serial: int = 0  # by which js/world/form_state.js knows it
    as_pictured: bool = False  # nothing in its page has changed since the last screenshot
    just_scrolled: bool = False  # if so, an earlier screenshot shows it in another place

    def __str__(self) -> str:
        return f'{self.role} "{self.name}"' if self.name else self.role

    def same_as(self, other: "Facts") -> bool:
        """Whether acting on it would still do the same, wherever it has moved."""
        aside: dict[str, Any] = dict.fromkeys(_INCIDENTAL, True) | {"form": {"submit_control"}}
        return self.model_dump(exclude=aside) == other.model_dump(exclude=aside)
