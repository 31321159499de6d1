"""What models cost. None are bundled: prices change, and a wrong figure is worse than none."""

from pydantic import BaseModel, Field

from agentcore.llm.prices import FixedPrice
from dashboard import bus
from dashboard.access import Principal
from dashboard.models import Price


class NewPrice(BaseModel, str_strip_whitespace=True, allow_inf_nan=False):
    model: str = Field(min_length=1, max_length=200)
    input: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)
    output: float = Field(ge=0)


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
    return {row.model: FixedPrice(row.input, row.cached, row.output) for row in Price.objects.order_by("model")}
