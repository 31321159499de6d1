"""Caches the worker's model clients, and the models and prices chosen in Settings."""

import asyncio

from agentcore.errors import ModelError
from agentcore.llm.model import Model, Price
from agentcore.llm.openai_model import OpenAIModel
from agentcore.llm.prices import list_price
from agentcore.llm.servers import ModelSpec
from dashboard import bus
from dashboard.services.setup import model_choice, prices


class ModelClients:
    def __init__(self) -> None:
        self._choice: model_choice.ModelChoice | None = None
        self._prices: dict[str, Price] = {}  # from Settings
        self._list_prices: dict[ModelSpec, Price | None] = {}
        self._clients: dict[ModelSpec, OpenAIModel] = {}

    async def refresh(self) -> None:
        self._choice = await bus.db(model_choice.current)
        self._prices = dict(await bus.db(prices.table))

    async def main(self) -> Model:
        if self._choice is None:
            raise ModelError(model_choice.NO_MODEL)
        return await self._client(self._choice.spec(self._choice.main_model))

    async def security(self) -> Model | None:
        choice = self._choice
        return await self._client(choice.spec(choice.security_model)) if choice and choice.security_model else None

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _client(self, spec: ModelSpec) -> Model:
        if spec not in self._list_prices:
            self._list_prices[spec] = await asyncio.to_thread(list_price, spec)
        if spec not in self._clients:
            self._clients[spec] = OpenAIModel(spec)
        self._clients[spec].price = self._prices.get(spec.name) or self._list_prices[spec]
        return self._clients[spec]
