"""What a model's tokens cost: a price that somebody set, or the list price that genai-prices ships."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentcore.events import Usage
from agentcore.llm.servers import ModelSpec

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Nobody runs these makers' closed models for free, so behind an unknown gateway the name alone gives the price.
_CLOSED_MAKERS = ("openai", "anthropic", "google", "x-ai")
_OPEN_MODELS = ("oss", "gemma")


@dataclass(frozen=True)
class FixedPrice:
    """Dollars for a million tokens. Without a price of its own, a cache write costs what other input does."""

    input: float
    cached: float
    output: float
    cache_write: float | None = None

    def of(self, usage: Usage) -> float:
        written = self.input if self.cache_write is None else self.cache_write
        fresh = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        prompt = fresh * self.input + usage.cached_tokens * self.cached + usage.cache_write_tokens * written
        return (prompt + usage.output_tokens * self.output) / 1e6


@dataclass(frozen=True)
class ListPrice:
    model: str
    provider: str
    context_tokens: int | None

    def of(self, usage: Usage) -> float:
        return float(_calculate(usage, self.model, provider_id=self.provider).total_price)


def list_price(spec: ModelSpec) -> ListPrice | None:
    """Look the model up in the library's own data, with no network. The first call takes a moment: use a thread."""
    try:
        found = _calculate(Usage(), spec.name, provider_api_url=spec.base_url)
    except LookupError:
        try:
            found = _calculate(Usage(), spec.name)
        except LookupError:
            return None
        if found.provider.id not in _CLOSED_MAKERS or any(word in spec.name.lower() for word in _OPEN_MODELS):
            return None
    return ListPrice(spec.name, found.provider.id, found.model.context_window)


def _calculate(usage: Usage, model: str, **provider: str) -> "PriceCalculation":
    import genai_prices  # slow to import, and a server without a model never needs it

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    return genai_prices.calc_price(tokens, model, **provider)  # type: ignore[call-overload,no-any-return]
