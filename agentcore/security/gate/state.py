"""What the gate knows about one session: its policy, its secrets and permits, and what the agent has done."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from agentcore.config import Config
from agentcore.events import Usage, WriteReleased
from agentcore.llm.model import Model
from agentcore.policies import Policy
from agentcore.security.gate.activity import Activity, PageRecord
from agentcore.security.gate.allowances.matching import Charge, SessionLine
from agentcore.security.gate.allowances.rows import RunningRow
from agentcore.security.gate.card_maker import CardMaker
from agentcore.security.gate.fresh_codes import FreshCodes
from agentcore.security.gate.host import GateHost
from agentcore.security.gate.permits import Permit, Permits, UnboundRule
from agentcore.security.gate.policy import in_force
from agentcore.security.gate.quorum import ALONE, Quorum, Requirement, required_at
from agentcore.security.gate.signin import SignIns
from agentcore.security.gate.telemetry import Telemetry
from agentcore.security.gate.typed_by_hand import TypedByHand
from agentcore.security.network.boundaries import Boundaries
from agentcore.security.network.sites import origin_of
from agentcore.security.screenshots import Screenshots
from agentcore.security.secrets import Vault


@dataclass(frozen=True)
class SessionPolicy:
    """The limits that a session runs under."""

    name: Policy = "guarded"
    boundaries: Boundaries = field(default_factory=Boundaries)
    write_origin: str = ""  # its writes pass unasked under `guarded`, for testing one's own app
    telemetry: Telemetry = field(default_factory=Telemetry)

    def allows_writes_to(self, url: str) -> bool:
        return bool(self.write_origin) and origin_of(url) == origin_of(self.write_origin) != ""


class GateState:
    def __init__(self, config: Config, policy: SessionPolicy, host: GateHost) -> None:
        self.config = config
        self.policy = policy
        self.boundaries = policy.boundaries
        self.vault = Vault()
        self.activity = Activity()
        self.codes = FreshCodes(self.vault, self.activity)
        self.sign_ins = SignIns()
        self.typed_by_hand = TypedByHand(self.activity.entered, self.sign_ins)
        self.cards = CardMaker(self.vault, self.activity)
        self.screenshots = Screenshots(self.vault, self.activity, config.screenshot_quality)
        self.reviews: list[tuple[Usage, float | None]] = []  # the security model's tokens and cost, for the next step
        self.release_id = ""  # of the skill whose step has the browser, if one has
        self.requirements: Sequence[Requirement] = ()  # for two people. The host replaces them as they change
        self.saved_logins: Callable[[], Iterable[str]] = tuple  # the places of the browser's saved login state
        self._host = host

    def required_at(self, *places: str) -> Quorum:
        return required_at(places, self.requirements) if self.requirements else Quorum.ONE

    def policy_at(self, *places: str) -> Policy:
        return in_force(self.policy.name, self.required_at(*places))

    async def reload_secrets(self) -> None:
        self.vault.replace(await self._host.secrets())

    async def permits(self, origins: set[str], required: Quorum) -> Permits:
        """Load the permits for pages of these origins. A skill's step also has the rules of its release."""
        stored = await self._host.permits(origins)
        if not (release_id := self.release_id):
            return stored
        rules = await self._host.granted(release_id)
        backing = await self._host.backing_of_release(release_id) if rules and required else ALONE
        granted = [UnboundRule(release_id, rule, of_skill=True, backing=backing) for rule in rules]
        return replace(stored, unbound=(*stored.unbound, *granted))

    async def rules_of(self, page: PageRecord, required: Quorum) -> list[Permit]:
        """The rules for one page. Like stored ones, each has the backing of those whose votes count now."""
        rules: list[Permit] = []
        for approval_id, permits in list(page.rules.items()):
            backing = await self._host.backing_of_approval(approval_id) if required else ALONE
            rules += [each.model_copy(update={"backing": backing}) for each in permits]
        return rules

    async def allowances(self) -> Sequence[SessionLine]:
        return await self._host.allowances()

    async def record_charged(self, writes: Sequence[tuple[WriteReleased, Charge]]) -> None:
        await self._host.record_charged(writes)

    @property
    def row(self) -> RunningRow | None:
        return self._host.running_row()

    async def security_model(self) -> Model | None:
        """The security model, if one is set. A skill's step asks no model."""
        return None if self.release_id else await self._host.security_model()
