"""Permits: the known reads and rules by which a call passes unasked, and the controls they are bound to."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from agentcore.security.gate.quorum import ALONE, Backing
from agentcore.security.gate.rules import Rule

Scope = Literal["once", "action", "page", "session", "standing", "allowance", "rows"]
Effect = Literal["write", "read"]
MOST_COMPANIONS = 200


class Control(BaseModel, frozen=True):
    """What the agent acted on, in words that outlast the visit. With no name, it is any text field of the page."""

    page: str = Field(max_length=2000)
    role: str | None = Field(None, max_length=200)
    name: str | None = Field(max_length=300)
    within: str | None = Field("", max_length=300)

    def __str__(self) -> str:
        if self.name is None:
            return "typing in any field"
        words = f"{self.role} “{self.name}”" if self.name else f"the {self.role}"
        return f"{words} in “{self.within}”" if self.within else words


class Use(BaseModel, frozen=True):
    """A control, and how it was worked. `gesture` is empty for the usual way: a click, typing or a choice."""

    origin: str
    control: Control
    gesture: str = ""
    is_typing: bool = False


class Permit(BaseModel, frozen=True):
    """A known read or a rule. With no control, it is for what the page sends by itself."""

    id: str = ""
    origin: str = Field(max_length=300)
    control: Control | None
    gesture: str = Field("", max_length=300)
    operation: str = Field(min_length=1, max_length=4000)
    # The controls that were worked just before, or whose values the call carried, when it was granted.
    along_with: tuple[Control, ...] = Field((), max_length=MOST_COMPANIONS)
    backing: SkipJsonSchema[Backing] = Field(ALONE, exclude=True)
    granted_by: str = Field("", exclude=True)  # for the record of its writes, by when it may have been revoked

    def is_for(self, use: Use) -> bool:
        return self.names(use) and self.gesture == use.gesture

    def names(self, use: Use) -> bool:
        """Whether it is bound to that control, however the control is worked."""
        if self.control is None or self.origin != use.origin:
            return False
        if self.control.name is None:
            return use.is_typing and self.control.page == use.control.page
        return self.control == use.control

    def mentions(self, use: Use) -> bool:
        return self.names(use) or use.control in self.along_with

    def for_any_field(self) -> "Permit":
        assert self.control
        return self.model_copy(update={"control": Control(page=self.control.page, name=None), "gesture": ""})

    @property
    def subject(self) -> str:
        """The control and the gesture, in words."""
        if self.control is None:
            return "the page itself"
        return f"{self.control} ({self.gesture})" if self.gesture else str(self.control)

    def __str__(self) -> str:
        return f"{self.subject}: {self.operation}"


@dataclass(frozen=True)
class UnboundRule:
    """A rule that names no control: a skill's, or one that was stored without."""

    id: str
    rule: Rule
    of_skill: bool = False
    backing: Backing = ALONE
    granted_by: str = ""


@dataclass(frozen=True)
class Permits:
    reads: tuple[Permit, ...] = ()
    rules: tuple[Permit, ...] = ()
    unbound: tuple[UnboundRule, ...] = ()
