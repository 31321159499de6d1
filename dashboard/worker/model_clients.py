"""Caches the worker's model clients, and the models and prices chosen in Settings."""

from agentcore.errors import ModelError
from agentcore.llm.model import Model, Price
from agentcore.llm.openai_model import OpenAIModel
from dashboard import bus
from dashboard.services.setup import model_choice, prices


class ModelClients:
    def __init__(self) -> None:
        self._choice: model_choice.ModelChoice | None = None
        self._prices: dict[str, Price] = {}
        self._clients: dict[tuple[str, str, str], OpenAIModel] = {}

    async def refresh(self) -> None:
        self._choice = await bus.db(model_choice.current)
        self._prices = await bus.db(prices.table)

    def main(self) -> Model:
        if self._choice is None:
            raise ModelError(model_choice.NO_MODEL)
        return self._client(self._choice.main_model, self._choice)

    def main_price(self) -> Price | None:
        return self._prices.get(self._choice.main_model) if self._choice else None

    def security(self) -> Model | None:
        choice = self._choice
        return self._client(choice.security_model, choice) if choice and choice.security_model else None

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def _client(self, name: str, choice: model_choice.ModelChoice) -> Model:
        key = name, choice.base_url, choice.api_key
        if key not in self._clients:
            self._clients[key] = OpenAIModel(*key)
        return self._clients[key]
