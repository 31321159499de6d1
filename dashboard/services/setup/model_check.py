"""Tests the chosen models, each with the kind of prompt that it will really get, and says what their server offers."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING, Any

import httpx2

from agentcore.agent.reply import parse_reply
from agentcore.config import Config
from agentcore.errors import ModelError, NotUnderstood
from agentcore.llm.failures import MORE_CONTEXT
from agentcore.llm.loading import client_class
from agentcore.llm.model import Reply
from agentcore.llm.prices import FixedPrice
from agentcore.llm.servers import FEATURES, ModelSpec
from agentcore.security.gate.cards import ActionCard
from agentcore.security.gate.model_review import objection_in, review
from dashboard.config import LOOPBACK_NAMES, load_config
from dashboard.services.setup import prices, sample_prompt
from dashboard.services.setup.model_choice import MAIN, ModelChoice

if TYPE_CHECKING:
    from agentcore.llm.openai_model import OpenAIModel

# Not n_ctx_train or LM Studio's max_context_length: a model is often served with far less than it was trained on.
_SERVED_CONTEXT = ("n_ctx", "loaded_context_length", "max_model_len", "context_length", "context_window")
_SAMPLE_ACTION = ActionCard(tool="click", summary='Click link "Next page"')


@dataclass
class ModelCheck:
    role: str
    problem: str = ""
    milliseconds: int = 0
    facts: list[str] = field(default_factory=list)


async def check_models(choice: ModelChoice, own_prices: Mapping[str, FixedPrice]) -> list[ModelCheck]:
    return [await _check(role, spec, own_prices) for role, spec in choice.specs().items()]


async def _check(role: str, spec: ModelSpec, own_prices: Mapping[str, FixedPrice]) -> ModelCheck:
    check, config = ModelCheck(role), load_config()
    price = await asyncio.to_thread(prices.in_use, spec, own_prices)
    try:
        model = (await client_class())(spec)
    except (ModelError, httpx2.InvalidURL) as error:
        return ModelCheck(role, f"Nothing was sent. {error}")
    try:
        if reply := await _try(model, config, check):
            check.facts += _support(reply)
        if role == MAIN:
            check.facts += _context(served_context(await model.describe()), price.context_tokens, reply)
    finally:
        await model.close()
    if reply:
        check.facts.append(price.in_words)
    elif spec.host in LOOPBACK_NAMES and not config.are_local_models_on_loopback:
        check.problem += f" In a container, {spec.host} is the container itself: use {config.local_model_host}."
    return check


async def _try(model: "OpenAIModel", config: Config, check: ModelCheck) -> Reply | None:
    """Ask the model once, and note the time and any problem in `check`. Returns the reply, usable or not."""
    is_main, reply = check.role == MAIN, None
    if is_main:
        asking = model.complete(await asyncio.to_thread(sample_prompt.full_size, config))
    else:
        picture = await asyncio.to_thread(sample_prompt.picture, config) if config.security_use_screenshot else None
        asking = review(model, _SAMPLE_ACTION, [], picture)
    started = monotonic()
    try:
        reply = await asyncio.wait_for(asking, config.model_silence_seconds if is_main else None)
        (parse_reply if is_main else objection_in)(reply)
    except (ModelError, NotUnderstood) as error:
        check.problem = f"It answered, but not usably. {error}" if reply else str(error)
    except TimeoutError:
        check.problem = (
            f"No whole answer came within {config.model_silence_seconds:g} seconds. "
            "For a slow server, raise BROWSER_AGENT_MODEL_SILENCE_SECONDS."
        )
    check.milliseconds = round((monotonic() - started) * 1000)
    return reply


def _support(reply: Reply) -> list[str]:
    has_schema = not any(FEATURES["schema"].note in note for note in reply.notes)
    abilities = {
        "takes the reply's schema": has_schema,
        "takes pictures": reply.saw_images,
        "counts tokens": reply.usage,
    }
    offered = [words for words, is_offered in abilities.items() if is_offered]
    listed = " and ".join(filter(None, [", ".join(offered[:-1]), *offered[-1:]]))
    facts = [f"The server {listed}."] if offered else []
    if not reply.usage:
        facts.append("The server counts no tokens, so the cost is unknown, and a prompt that it cuts goes unnoticed.")
    return [*facts, *reply.notes]


def served_context(entry: Mapping[str, Any]) -> int | None:
    """The context that a server's entry for a model says it is served with, in tokens."""
    places = [each for each in (entry.get("meta"), entry.get("top_provider"), entry) if isinstance(each, Mapping)]
    figures = (place.get(name) for name in _SERVED_CONTEXT for place in places)
    return next((figure for figure in figures if type(figure) is int and figure > 0), None)


def _context(served: int | None, listed: int | None, reply: Reply | None) -> list[str]:
    read = reply.usage.input_tokens if reply and reply.usage else 0
    step = f" This full-size step took {read:,}." if read else ""
    if served:
        tight = f" That leaves little room for a long task. {MORE_CONTEXT}" if read > served * 2 / 3 else ""
        return [f"Context: {served:,} tokens, says the server.{step}{tight}"]
    if not reply:  # the listed figure may be the very thing that this server does not give
        return []
    if listed:
        return [f"Context: {listed:,} tokens, says genai-prices.{step}"]
    return [f"Context: at least {read:,} tokens, which it just read." if read else "Context: unknown."]
