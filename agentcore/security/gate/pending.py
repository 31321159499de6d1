"""A call that the browser is holding, and what is known of it so far."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from agentcore.browser.reading.facts import Edit
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.security.gate.activity import GatedAction, PageRecord, SentWrite
from agentcore.security.gate.allowances.matching import Outside, SessionLine
from agentcore.security.gate.allowances.reading import Reading
from agentcore.security.gate.calls import Call
from agentcore.security.gate.facts import Consent, Opinion, Sender
from agentcore.security.gate.permits import Permits, Use
from agentcore.security.gate.quorum import Quorum


@dataclass(frozen=True)
class Clearance:
    """Permission for a call to go. Only a write has a `write_id`."""

    url: str
    code: str
    write_id: str = ""
    consent: Consent | None = None
    sent: SentWrite | None = None
    met: Quorum = Quorum.ONE  # what was required of the call


@dataclass(eq=False)
class PendingCall:
    call: Call
    tab: Tab
    page: PageRecord

    # From the adapter.
    data: bytes = b""  # the body as it would be sent
    is_partial: bool = False  # the browser withheld part of that, such as a file
    navigation: bool = False
    in_frame: bool = False
    freezes_page: bool = False
    from_other_site: bool = False
    sent_from: str = ""  # the origin that the request names as its sender
    is_telemetry: bool = False
    answers_ping: bool = False
    leak: str | None = None
    redirect_of: Clearance | None = None

    # From the moment of its arrival.
    arrived: float = field(default_factory=monotonic)
    operator: str = ""
    latest_step: int | None = None
    page_was_untouched: bool = False
    actions: list[GatedAction] = field(default_factory=list)
    action: GatedAction | None = None  # the likeliest of them, or None if the page sent it by itself
    follows_click: bool = False
    risky: GatedAction | None = None
    carried: list[Use] = field(default_factory=list)
    required: Quorum = Quorum.ONE  # it only rises, so that lifting a requirement sends nothing that waits

    # Looked up only if it does not pass at once.
    sender: Sender = "action"
    edits: dict[World, list[Edit]] = field(default_factory=dict)
    permits: Permits = field(default_factory=Permits)
    lines: Sequence[SessionLine] = ()  # of the session's allowances
    reading: Reading | None = None
    opinion: Opinion = "none"
    objection: str = ""  # the security model's

    # From spending an allowance on it.
    refused: dict[tuple[str, int], Outside] = field(default_factory=dict)  # by the line that had no room after all
    charged: Clearance | None = None  # its write is recorded, and it has yet to be let go

    looked_at: asyncio.Event = field(default_factory=asyncio.Event)
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def step(self) -> int | None:
        """The number of its step. An operator's call has none, since their step is recorded when they hand back."""
        return None if self.operator else self.action.step if self.action else self.latest_step

    @property
    def places(self) -> list[str]:
        """Where it goes, and where it may come from."""
        controls = [each.use.origin for each in self.actions if each.use]
        return [self.call.url, self.page.url, self.sent_from, *controls]
