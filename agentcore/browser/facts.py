"""What the browser says about a target, as opposed to what a model claims. Filled by js/world/facts.js."""

from typing import Literal

from pydantic import BaseModel

FieldKind = Literal["", "password", "code", "card", "username"]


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


class Form(BaseModel):
    action: str
    method: str
    submit_label: str
    submit_names: list[str]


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
    box: Box
    just_scrolled: bool = False  # then an earlier picture shows it in another place

    def __str__(self) -> str:
        return f'{self.role} "{self.name}"' if self.name else self.role

    def same_as(self, other: "Facts") -> bool:
        """Whether acting on it would still do the same, wherever it has moved."""
        place = {"box", "just_scrolled"}
        return self.model_dump(exclude=place) == other.model_dump(exclude=place)
