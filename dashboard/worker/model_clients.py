"""Caches the worker's model clients, and the models and prices chosen in Settings."""

import asyncio
from datetime import datetime
from typing import TYPE_CHECKING

from agentcore.errors import ModelError
from agentcore.llm.loading import client_class
from agentcore.llm.model import Model, Price
from agentcore.llm.prices import list_price
from agentcore.llm.servers import ModelSpec
from dashboard import bus
from dashboard.services.setup import model_choice, prices

if TYPE_CHECKING:
    from agentcore.llm.openai_model import OpenAIModel


class ModelClients:
    def __init__(self) -> None:
        self._specs: dict[str, ModelSpec] = {}  # by role
        self._prices: dict[str, Price] = {}  # from Settings
        self._list_prices: dict[ModelSpec, Price | None] = {}
        self._clients: dict[ModelSpec, OpenAIModel] = {}
        self._forgotten_at: datetime | None = None
        self._loading: asyncio.Task[object] | None = None
        self._replaced: list[OpenAIModel] = []  # kept open, since a call may be under way

    async def refresh(self) -> None:
        choice = await bus.db(model_choice.current)
        self._specs = choice.specs() if choice else {}
        if self._specs and not self._loading:
            self._loading = asyncio.create_task(client_class())  # so that the first task need not wait for it
        self._prices = dict(await bus.db(prices.table))
        if (forgotten_at := await bus.db(model_choice.refusals_forgotten_at)) != self._forgotten_at:
            self._forgotten_at = forgotten_at
            refusing = [spec for spec, client in self._clients.items() if client.refused]
            self._replaced += map(self._clients.pop, refusing)

    async def main(self) -> Model:
        if not (spec := self._specs.get(model_choice.MAIN)):
            raise ModelError(model_choice.NO_MODEL)
        return await self._client(spec)

    async def security(self) -> Model | None:
        spec = self._specs.get(model_choice.SECURITY)
        return await self._client(spec) if spec else None

    async def close(self) -> None:
        for client in [*self._clients.values(), *self._replaced]:
            await client.close()

    async def _client(self, spec: ModelSpec) -> Model:
        if spec not in self._list_prices:
            self._list_prices[spec] = await asyncio.to_thread(list_price, spec)
        if spec not in self._clients:
            make = await client_class()
            self._clients[spec] = self._clients.get(spec) or make(spec)  # another session may have been quicker
        self._clients[spec].price = self._prices.get(spec.name) or self._list_prices[spec]
        return self._clients[spec]
