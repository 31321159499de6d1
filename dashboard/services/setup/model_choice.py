"""Which models are in use: those saved in Settings, else the environment's."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from django.utils import timezone

from agentcore.config import Effort
from agentcore.llm.servers import OPENAI_URL, ModelSpec
from dashboard import bus
from dashboard.access import Principal
from dashboard.config import load_config
from dashboard.models import ModelRecheck, ModelSettings
from dashboard.services import audit

DEFAULT_MAIN_MODEL = "gpt-6.1-terra"
DEFAULT_SECURITY_MODEL = "gpt-6-luna"
MAIN, SECURITY = "Main model", "Security model"
_QUICK_EFFORTS = ("none", "minimal", "low")
NO_MODEL = (
    "No model is set. Choose one in Settings, or set OPENAI_API_KEY, or OPENAI_BASE_URL and BROWSER_AGENT_MAIN_MODEL."
)


@dataclass(frozen=True)
class ModelChoice:
    base_url: str
    api_key: str = field(repr=False)
    main_model: str
    security_model: str  # empty turns the classifier off
    max_output_tokens: int | None = None  # with None, the environment's
    reasoning_effort: Effort | Literal[""] = ""  # likewise when empty

    def specs(self) -> dict[str, ModelSpec]:
        """The models in use, by role."""
        config = load_config()
        cap = self.max_output_tokens or config.max_output_tokens
        effort = self.reasoning_effort or config.reasoning_effort
        specs = {MAIN: ModelSpec(self.main_model, self.base_url, self.api_key, cap, effort)}
        if self.security_model:
            # It has only seconds to answer, so it shares no effort but one that makes the same model quicker.
            quick = effort if effort in _QUICK_EFFORTS and self.security_model == self.main_model else None
            specs[SECURITY] = ModelSpec(self.security_model, self.base_url, self.api_key, None, quick)
        return specs


def base_address(url: str) -> str:
    """The address without the path that the client adds. A query, such as Azure's api-version, stays whole."""
    address, mark, query = url.partition("?")
    return address.rstrip("/").removesuffix("/chat/completions") + mark + query


def saved() -> ModelChoice | None:
    row = ModelSettings.objects.first()
    return ModelChoice(**{each.name: getattr(row, each.name) for each in fields(ModelChoice)}) if row else None


def from_environment() -> ModelChoice | None:
    config = load_config()
    if not (config.openai_api_key or config.openai_base_url):
        return None
    base_url, main = base_address(config.openai_base_url or OPENAI_URL), config.main_model or DEFAULT_MAIN_MODEL
    small = DEFAULT_SECURITY_MODEL if base_url == OPENAI_URL else main
    security = small if config.security_model is None else config.security_model
    return ModelChoice(base_url, config.openai_api_key or "", main, security)


def current() -> ModelChoice | None:
    return saved() or from_environment()


def save(choice: ModelChoice | None, who: Principal) -> None:
    """Save the choice of models. None returns to the environment's."""
    who.require("admin")
    if choice:
        ModelSettings.objects.update_or_create(pk=1, defaults=asdict(choice))
    else:
        ModelSettings.objects.all().delete()
    change = f"Set the model to {choice.main_model}" if choice else "Removed the saved model"
    audit.record(who, "settings", f"{change} at {urlsplit(choice.base_url).hostname}" if choice else change)
    forget_refusals()


def forget_refusals() -> None:
    """Have every worker offer the model's server again what it has refused."""
    ModelRecheck.objects.update_or_create(pk=1, defaults={"at": timezone.now()})
    bus.wake_worker("models")


def refusals_forgotten_at() -> datetime | None:
    return ModelRecheck.objects.values_list("at", flat=True).first()
