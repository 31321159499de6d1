"""A client for any server that implements OpenAI's Chat Completions API."""

import re
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from agentcore.errors import ModelError
from agentcore.events import Usage
from agentcore.llm.model import OnText, Prompt, Reply, messages_of
from agentcore.text import shorten

OPENAI_URL = "https://api.openai.com/v1"
_SILENCE_SECONDS = 300  # a local model can take minutes over a long prompt
_LONGEST_WAIT_SECONDS = 120
_MOST_OUTPUT_TOKENS = 8192
_LONGEST_REPLY = 100_000
# A server that names one of these in a refusal gets its next request without it.
_OPTIONAL = {
    "stream_options": r"stream_options|include_usage",
    "max_completion_tokens": r"max_completion_tokens",
    "response_format": r"response_format|json_schema|grammar",
    "images": r"image|multimodal|vision",
}


class OpenAIModel:
    def __init__(self, name: str, base_url: str | None, api_key: str | None) -> None:
        self.name = name
        self._base_url = base_url or OPENAI_URL
        self._api_key = api_key
        self._unsupported: set[str] = set()
        local = urlsplit(self._base_url).hostname in ("localhost", "127.0.0.1", "::1")
        self._client = openai.AsyncOpenAI(
            base_url=self._base_url,
            api_key=api_key or "none",
            max_retries=0,  # the loop retries, where the operator can see it
            timeout=openai.Timeout(_SILENCE_SECONDS, connect=10),
            http_client=openai.DefaultAsyncHttpx2Client(trust_env=not local),
        )

    @property
    def takes_images(self) -> bool:
        """True until the server has refused an image."""
        return "images" not in self._unsupported

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        while True:
            try:
                return await self._stream(prompt, on_text)
            except openai.APIStatusError as error:
                if not self._drop_what_was_refused(error, prompt):
                    raise self._explain(error) from error
            except (openai.APIError, httpx2.HTTPError, ValueError) as error:
                cause = self._without_key(str(error.__cause__ or "") or str(error))
                raise ModelError(f"No reply came from {self._base_url}: {cause}", transient=True) from error

    async def close(self) -> None:
        await self._client.close()

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        schema = {"name": prompt.schema_name, "strict": True, "schema": prompt.schema}
        request = {
            "model": self.name,
            "messages": messages_of(prompt, self.takes_images),
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_completion_tokens": _MOST_OUTPUT_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        return {name: value for name, value in request.items() if name not in self._unsupported}

    async def _stream(self, prompt: Prompt, on_text: OnText | None) -> Reply:
        text, refusal, finish, usage = "", "", None, None
        async with await self._client.chat.completions.create(**self._request(prompt)) as chunks:
            async for chunk in chunks:
                if counted := chunk.usage:
                    details = counted.prompt_tokens_details
                    usage = Usage(
                        input_tokens=counted.prompt_tokens or 0,
                        cached_tokens=(details and details.cached_tokens) or 0,
                        output_tokens=counted.completion_tokens or 0,
                    )
                for choice in chunk.choices or []:
                    finish = choice.finish_reason or finish
                    refusal += getattr(choice.delta, "refusal", None) or ""
                    if piece := getattr(choice.delta, "content", None):
                        text += piece
                        if on_text:
                            await on_text(text)
                if len(text) > _LONGEST_REPLY:
                    finish = "length"
                    break
        if refusal or finish == "content_filter":
            return Reply(text, usage, f"The model refused: {shorten(refusal, 300) or 'content filter'}")
        return Reply(text, usage, "The reply was cut off. Keep it shorter." if finish == "length" else None)

    def _drop_what_was_refused(self, error: openai.APIStatusError, prompt: Prompt) -> bool:
        if error.status_code not in (400, 422, 500, 501):
            return False
        for feature, named_by in _OPTIONAL.items():
            in_use = feature not in self._unsupported and (feature != "images" or prompt.images)
            if in_use and re.search(named_by, error.message, re.IGNORECASE):
                self._unsupported.add(feature)
                return True
        return False

    def _explain(self, error: openai.APIStatusError) -> ModelError:
        said = error.body.get("message") if isinstance(error.body, dict) else None
        detail = f"{error.status_code}: {self._without_key(str(said or error.message))}"
        if error.status_code in (401, 403):
            return ModelError(f"The model server rejected the API key ({detail}). Check it in Settings.")
        if error.code == "insufficient_quota" or error.status_code == 402:
            return ModelError(f"The model account has no quota left ({detail}).")
        if error.status_code == 404:
            return ModelError(f'{self._base_url} does not know the model "{self.name}" ({detail}). Check Settings.')
        if re.search(r"context.(length|size|window)", error.message, re.IGNORECASE):
            return ModelError(f"The prompt does not fit the model's context ({detail}). Give it a larger one.")
        transient = error.status_code in (408, 409, 429) or error.status_code >= 500
        asked_wait = error.response.headers.get("retry-after", "")
        wait = min(int(asked_wait), _LONGEST_WAIT_SECONDS) if asked_wait.isdecimal() else 0
        return ModelError(f"The model server answered {detail}", transient=transient, wait_seconds=wait)

    def _without_key(self, text: str) -> str:
        key = self._api_key or ""
        return shorten(text.replace(key, "…") if len(key) >= 8 else text, 300)
