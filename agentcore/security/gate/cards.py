"""The approval card and its decision. All of a card comes from the browser, except the agent's `claim`."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from agentcore.browser.reading.facts import MOST_FORM_FIELDS, Box
from agentcore.events import Change
from agentcore.security.gate.allowances.drafts import Draft
from agentcore.security.gate.allowances.matching import Outside
from agentcore.security.gate.allowances.rows import RowsOffer
from agentcore.security.gate.permits import Control, Effect, Permit, Scope
from agentcore.security.gate.quorum import ALONE, Backing, Quorum
from agentcore.security.gate.rules import Rule

_LONG_CHANGE = 100  # characters, from which a diff leaves some out


class ShownField(BaseModel):
    name: str
    value: str
    changed: bool = False


class ActionCard(BaseModel):
    tool: str
    summary: str
    title: str = ""  # the control and its record
    control: Control | None = None
    text: str = ""
    page_url: str = ""
    box: Box | None = None
    fields: list[ShownField] = []
    claim: str = ""
    picture: str = ""
    picture_size: tuple[int, int] | None = None
    crop: Box | None = None  # the part of the picture with the control and its form

    @property
    def unchanged_fields(self) -> list[ShownField]:
        return [field for field in self.fields if not field.changed]

    @property
    def has_more_fields(self) -> bool:
        return len(self.fields) >= MOST_FORM_FIELDS


class RequestCard(BaseModel):
    site: str
    method: str
    url: str
    fields: list[ShownField]
    document: Any = None  # a JSON body with its structure, and with text for each leaf
    omitted_fields: int = 0  # only on cards that were stored with a part of their fields
    unreadable: bool = False
    too_large: bool = False  # to be shown in full


class Upload(BaseModel):
    name: str
    size: int
    type: str
    path: str  # in the workspace


class Repeat(BaseModel):
    """An earlier write of the same task, and in words what became of it."""

    step: int | None
    fate: str


class Question(BaseModel):
    """A card. `request` is the first of `requests`, and None only where nothing could be held."""

    code: str = ""
    reason: str
    action: ActionCard
    request: RequestCard | None = None
    requests: list[RequestCard] = []
    changes: list[Change] = []
    uploads: list[Upload] = []
    step: int | None = None
    fingerprints: list[str] = []  # by which the host knows a repeat
    repeats: Repeat | None = None
    digests: list[str] = Field([], exclude=True, repr=False)  # of unmasked values, if the card outlasts the browser
    differs_from: str = ""  # the id of a late yes that is still unused, and does not cover this
    other_actions: list[str] = []  # that the calls may also come of
    also_covers: str = ""  # what a plain yes covers beyond this
    outside: Outside | None = None  # the limit of an allowance that the calls do not keep
    places: list[str] = []  # the origins that it concerns, by which a requirement for two people is found
    quorum: Quorum = Field(Quorum.ONE, exclude=True)  # as it is asked. The host keeps it, since it can change

    # What may be remembered of a yes.
    permits: list[Permit] = []  # as known reads, or as rules
    rule: Rule | None = None  # the first call's kind, if rules can be made
    may_cover_action: bool = False
    may_widen: bool = False  # to typing in any field of the page
    drafts: list[Draft] = []  # one for each call, if an allowance can be made
    rows: RowsOffer | None = None  # if a yes can cover the later rows of its job

    @property
    def long_changes(self) -> list[Change]:
        return [each for each in self.changes if max(len(each.before), len(each.after)) > _LONG_CHANGE]


class Decision(BaseModel):
    """The answer to a card. With `covered`, nobody decided: a new permit made the question needless."""

    approval_id: str
    status: Literal["approved", "denied", "expired", "covered"]
    by: str = ""
    note: str = ""
    scope: Scope = "once"
    effect: Effect = "write"
    backing: Backing = ALONE
    is_spent: bool = False  # a late yes is spent as it is found
