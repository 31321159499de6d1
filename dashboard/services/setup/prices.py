"""What models cost: the price set in Settings, else the list price from genai-prices."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, Field

from agentcore.events import Usage
from agentcore.llm.prices import FixedPrice, ListPrice, list_price
from agentcore.llm.servers import ModelSpec
from dashboard import bus
from dashboard.access import Principal
from dashboard.models import Price

_SAMPLE_TOKENS = 1000  # below every tier for long prompts


class NewPrice(BaseModel, str_strip_whitespace=True, allow_inf_nan=False):
    model: str = Field(min_length=1, max_length=200)
    input: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    output: float = Field(ge=0)


@dataclass(frozen=True)
class PriceInUse:
    model: str
    rates: FixedPrice | None
    source: str
    context_tokens: int | None  # as listed with the price

    @property
    def in_words(self) -> str:
        if not (rates := self.rates):
            return "Price: none is known, so the cost is unknown. Set one in Settings → Prices."
        written = "" if rates.cache_write in (None, rates.input) else f", ${rates.cache_write:g} written to the cache"
        amounts = f"${rates.input:g} in, ${rates.cached:g} cached{written}, ${rates.output:g} out"
        return f"Price for a million tokens: {amounts}. {self.source}."


def store(new: NewPrice, who: Principal) -> None:
    who.require("admin")
    cached = new.input if new.cached is None else new.cached
    Price.objects.update_or_create(model=new.model, defaults=new.model_dump() | {"cached": cached})
    bus.wake_worker("models")


def remove(name: str, who: Principal) -> None:
    who.require("admin")
    Price.objects.filter(model=name).delete()
    bus.wake_worker("models")


def table() -> dict[str, FixedPrice]:
    rows = Price.objects.order_by("model")
    return {row.model: FixedPrice(row.input, row.cached, row.output, row.cache_write) for row in rows}


def in_use(spec: ModelSpec, own_prices: Mapping[str, FixedPrice]) -> PriceInUse:
    """The price that the model's steps get. The first call is slow: keep it off the event loop."""
    listed = list_price(spec)
    context_tokens = listed.context_tokens if listed else None
    if own := own_prices.get(spec.name):
        source = "Set in Settings, in place of the list price" if listed else "Set in Settings"
        return PriceInUse(spec.name, own, source, context_tokens)
    if listed:
        source = f"List price at {listed.provider}, from genai-prices"
        return PriceInUse(spec.name, _rates(listed), source, context_tokens)
    return PriceInUse(spec.name, None, "No price is known", None)


def _rates(price: ListPrice) -> FixedPrice:
    def rate(*kinds: str) -> float:
        cost = price.of(Usage(**dict.fromkeys(kinds, _SAMPLE_TOKENS))) - price.of(Usage())
        return round(cost * 1e6 / _SAMPLE_TOKENS, 6)

    return FixedPrice(
        input=rate("input_tokens"),
        cached=rate("input_tokens", "cached_tokens"),
        cache_write=rate("input_tokens", "cache_write_tokens"),
        output=rate("output_tokens"),
    )
