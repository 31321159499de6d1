"""The client for any server that speaks Chat Completions."""

from dataclasses import replace
from time import monotonic
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from agentcore.errors import ModelError
from agentcore.llm.completion import Completion, tokens_lost
from agentcore.llm.failures import MORE_CONTEXT, Failure, json_or_text, without_key
from agentcore.llm.model import OnText, Price, Prompt, Reply
from agentcore.llm.servers import FEATURES, ModelSpec, cache_mark, is_lasting, refused_feature, request_for

_REFUSAL_SECONDS = 3600  # then the feature is tried again, since servers get updated


class OpenAIModel:
    """Sends every feature at first, and leaves out those that the server has refused."""

    def __init__(self, spec: ModelSpec, price: Price | None = None) -> None:
        self.spec = spec
        self.price = price
        self._refused_at: dict[str, float] = {}
        self._writes_cache = False
        address, _, query = spec.base_url.partition("?")  # the SDK would append its path to Azure's ?api-version=
        try:
            http_client = openai.DefaultAsyncHttpx2Client(trust_env=not spec.is_local)
        except ValueError as error:
            raise ModelError(f"The proxy in the environment cannot be used for the model: {error}") from None
        self._client = openai.AsyncOpenAI(
            base_url=address.rstrip("/").removesuffix("/chat/completions"),
            api_key=spec.api_key or "none",
            default_query=dict(parse_qsl(query)),
            default_headers={"api-key": spec.api_key} if spec.host.endswith(".azure.com") else None,
            max_retries=0,  # the caller retries, where the operator can see it
            timeout=openai.Timeout(None, connect=10),  # and times a silence, which keep-alive comments would hide here
            http_client=http_client,
        )

    @property
    def refused(self) -> set[str]:
        """The features that the server is known to refuse."""
        return {feature for feature, at in self._refused_at.items() if monotonic() - at < _REFUSAL_SECONDS}

    @property
    def takes_images(self) -> bool:
        return "images" not in self.refused

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        without, lasting, unexplained = self.refused, set(), None
        while True:
            mark = None if "cache_marks" in without else cache_mark(self.spec, writes_cache=self._writes_cache)
            request, used = request_for(self.spec, prompt, without, mark)
            try:
                reply = await self._send(request, on_text)
                break
            except Failure as failure:
                feature = refused_feature(failure.status, failure.cause, used)
                if not feature and failure.status in (400, 422) and "schema" in used and not failure.is_explained:
                    feature, unexplained = "schema", failure
                if not feature:
                    shown = unexplained if unexplained and failure.status == unexplained.status else failure
                    raise shown.explained(self.spec) from None
                without.add(feature)
                if is_lasting(feature, failure.cause):
                    lasting.add(feature)
        # Only now is it certain that these were the trouble.
        self._refused_at |= dict.fromkeys(lasting, monotonic())
        self._check_usage(prompt, reply)
        notes = [f"The server of {self.spec.name} {FEATURES[each].note}." for each in without if FEATURES[each].note]
        return replace(reply, notes=tuple(sorted(notes)), saw_images="images" in used, cache_mark=mark)

    async def describe(self) -> dict[str, Any]:
        """The server's own entry for this model in its list of models, if it has one."""
        try:
            listed: Any = await self._client.get("/models", cast_to=object, options={"timeout": 10})
            entries = listed["data"]
            own = entries if len(entries) == 1 else [each for each in entries if each["id"] == self.spec.name]
            return dict(own[0])
        except (openai.APIError, LookupError, TypeError, ValueError):
            return {}

    async def close(self) -> None:
        await self._client.close()

    def _check_usage(self, prompt: Prompt, reply: Reply) -> None:
        if reply.usage and reply.usage.cache_write_tokens:
            self._writes_cache = True
        if reply.usage and (lost := tokens_lost(prompt, reply.usage)):
            read = f"it read {reply.usage.input_tokens:,} tokens of at least {reply.usage.input_tokens + lost:,}"
            raise ModelError(f"The model server cut the prompt short: {read}. {MORE_CONTEXT}")

    async def _send(self, request: dict[str, Any], on_text: OnText | None) -> Reply:
        """Raises `Failure` if the server answers with an error, and `ModelError` if it does not answer."""
        try:
            stream = await self._client.post(
                "/chat/completions", body=request, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with stream:
                return await _read(stream, on_text)
        except openai.APIStatusError as error:
            raise Failure(error.status_code, json_or_text(error.response.text), error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError, ValueError, TypeError, AttributeError) as error:
            cause = without_key(str(error.__cause__ or "") or str(error), self.spec).rstrip(".")
            is_unreached = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            hint = ". Check the address, and that the server runs." if is_unreached else ""
            raise ModelError(f"No reply came from {self.spec.base_url}: {cause}{hint}", transient=True) from error
        except openai.APIError as error:
            raise Failure.within_success({"error": error.body}) from None


async def _read(stream: openai.AsyncStream[object], on_text: OnText | None) -> Reply:
    completion, response = Completion(), stream.response
    if "event-stream" not in response.headers.get("content-type", ""):
        await response.aread()
        if not response.text.lstrip().startswith(("data:", "event:", ":")):
            completion.add(body := json_or_text(response.text))
            if not completion.has_choices:
                raise Failure.within_success(body)
            return completion.reply()
    async for chunk in stream:
        if completion.add(chunk) and on_text:
            await on_text(completion.text)
        if completion.is_too_long:
            break
    return completion.reply()
