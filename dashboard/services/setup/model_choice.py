"""Which models are in use: those saved in Settings, else the environment's."""

from dataclasses import asdict, dataclass, field
from urllib.parse import urlsplit

from agentcore.llm.servers import OPENAI_URL, ModelSpec
from dashboard import bus
from dashboard.access import Principal
from dashboard.config import load_config
from dashboard.models import ModelSettings
from dashboard.services import audit

DEFAULT_MAIN_MODEL = "gpt-6.1-terra"
DEFAULT_SECURITY_MODEL = "gpt-6-luna"
NO_MODEL = (
    "No model is set. Choose one in Settings, or set OPENAI_API_KEY, or OPENAI_BASE_URL and BROWSER_AGENT_MAIN_MODEL."
)


@dataclass(frozen=True)
class ModelChoice:
    base_url: str
    api_key: str = field(repr=False)
    main_model: str
    security_model: str  # empty turns the classifier off

    def spec(self, name: str) -> ModelSpec:
        config = load_config()
        return ModelSpec(name, self.base_url, self.api_key, config.max_output_tokens, config.reasoning_effort)


def saved() -> ModelChoice | None:
    row = ModelSettings.objects.first()
    return ModelChoice(row.base_url, row.api_key, row.main_model, row.security_model) if row else None


def from_environment() -> ModelChoice | None:
    config = load_config()
    if not (config.openai_api_key or config.openai_base_url):
        return None
    base_url, main = (config.openai_base_url or OPENAI_URL).rstrip("/"), config.main_model or DEFAULT_MAIN_MODEL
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
    bus.wake_worker("models")
