"""Every field that goes with a target, hidden ones too. Filled by js/world/form_state.js."""

from typing import Literal

from pydantic import BaseModel


class Held(BaseModel, frozen=True):
    """One value of a field: what a form sends for it, and what a person sees."""

    value: str
    label: str
    title: str = ""


class PageField(BaseModel, frozen=True):
    serial: int = 0
    name: str = ""  # empty if no form would send it
    label: str = ""
    kind: Literal["text", "hidden", "list", "lists", "box", "button"] = "text"
    is_radio: bool = False
    edited: bool = False  # by keys or the pointer, and not by the page's script
    held: tuple[Held, ...] = ()
    offered: tuple[Held, ...] = ()  # given for a box, for the target, and for a list of several with none chosen

    @property
    def values(self) -> list[str]:
        return [each.value for each in self.held]


class FormState(BaseModel):
    """`fields` are those of the target's form, or else of its document. `others` are targets outside of them."""

    address: str
    fields: list[PageField]
    others: list[PageField] = []
