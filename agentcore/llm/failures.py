"""Reads a model server's error: its own words for the cause, how long it asks to wait, and what can be done."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from agentcore.errors import ModelError
from agentcore.llm.servers import ModelSpec
from agentcore.text import shorten

MORE_CONTEXT = (
    "Give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH to 16384), "
    "or lower BROWSER_AGENT_OBSERVATION_TOKENS."
)
_CHECK_ADDRESS = "The address may be wrong: it usually ends in /v1."
_CAUSE_KEYS = ("error", "errors", "message", "msg", "detail", "metadata", "raw", "cause", "innererror", "reasons")
_OVERFLOW = re.compile(r"context.(length|size|window)|(prompt|input) is too long|token count.*exceeds", re.I)
_BAD_KEY = re.compile(r"api.?key|authenticat|unauthori[sz]ed|credential", re.I)
_NO_QUOTA = re.compile(r"insufficient.(quota|credit)|credit balance", re.I)
_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_DURATION = r"(\d+(?:\.\d+)?) ?(milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|h)(?![a-z])"
_DELAY_IN_WORDS = re.compile(rf"(?:again in|retry in|retry after|wait|retry_?Delay\W+) ?((?:{_DURATION} ?)+)", re.I)
_DELAY_AS_FIELD = re.compile(r'"(?:retry[_-]?after(?:_seconds)?|x-ratelimit-reset)": ?"?(\d+(?:\.\d+)?)', re.I)


@dataclass
class Failure(Exception):
    """An answer that is no reply. `body` is its JSON value, or else its text."""

    status: int
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def within_success(cls, body: Any) -> "Failure":
        """An error inside a 200 or a stream. Its own code, if it has one, stands for the status."""
        first = body[0] if isinstance(body, list) and body else body
        error = first.get("error", first) if isinstance(first, dict) else None
        code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 200, body)

    @property
    def is_web_page(self) -> bool:
        return isinstance(self.body, str) and self.body.lstrip().startswith("<")

    @property
    def cause(self) -> str:
        if self.is_web_page:
            title = re.search(r"<title>([^<]*)", self.body, re.I)
            return f'a web page, "{title[1].strip()}"' if title else "a web page"
        causes = dict.fromkeys(filter(None, _causes(self.body)))
        return ": ".join(causes) or (json.dumps(self.body) if self.body else "no reason")

    @property
    def overflows(self) -> bool:
        return bool(_OVERFLOW.search(self.cause))

    @property
    def is_explained(self) -> bool:
        """Whether it names a cause that no smaller request would remove."""
        return self.overflows or bool(_BAD_KEY.search(self.cause) or _NO_QUOTA.search(json.dumps(self.body)))

    @property
    def delay_seconds(self) -> float:
        """How long the server asks to wait, or 0."""
        headers, body = self.headers, json.dumps(self.body)
        if milliseconds := _seconds(headers.get("retry-after-ms", "")):
            return milliseconds / 1000
        in_body = _DELAY_IN_WORDS.search(body) or _DELAY_AS_FIELD.search(body)
        if asked := _seconds(headers.get("retry-after", "")) or (in_body and _seconds(in_body[1])):
            return asked
        # These come with every answer, and say when each limit is whole again.
        resets = [
            _seconds(value)
            for name, value in headers.items()
            if re.search(r"ratelimit.*reset", name) and headers.get(name.replace("reset", "remaining"), "0") == "0"
        ]
        return max(resets, default=0) if self.status == 429 else 0

    def explained(self, spec: ModelSpec) -> ModelError:
        status, cause = self.status, without_key(self.cause, spec)
        detail = f"({status}: {cause})"
        if status == 402 or _NO_QUOTA.search(json.dumps(self.body)):
            return ModelError(f"The model account has no quota left {detail}.")
        if status == 401 or (status in (200, 400, 403) and _BAD_KEY.search(cause)):
            return ModelError(f"The model server rejected the API key {detail}. Check it in Settings.")
        if self.overflows and status != 429:
            return ModelError(f"The prompt does not fit the model's context {detail}. {MORE_CONTEXT}")
        if status == 404 and re.search(r"model|deployment", cause, re.I):
            return ModelError(f'{spec.base_url} does not know the model "{spec.name}" {detail}. Check Settings.')
        if status in (404, 405) or (status < 400 and (self.is_web_page or "endpoint" in cause)):
            return ModelError(f'{spec.base_url} has no model "{spec.name}" to offer {detail}. {_CHECK_ADDRESS}')
        is_busy = status in (429, 529) or (status in (200, 503) and bool(re.search("overload|rate.limit", cause, re.I)))
        return ModelError(
            f"The model server answered {status}: {cause}",
            transient=status in (200, 408, 409, 429) or status >= 500,
            wait_seconds=self.delay_seconds,
            is_rate_limit=is_busy,
        )


def without_key(text: str, spec: ModelSpec) -> str:
    return shorten(text.replace(spec.api_key, "…") if len(spec.api_key) >= 8 else text, 500)


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _causes(value: Any, depth: int = 0) -> Iterator[str]:
    """Yield the messages in an error's body, the outermost first. A gateway passes its provider's on as JSON text."""
    if isinstance(value, str) and isinstance(inner := json_or_text(value), dict | list):
        value = inner
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, dict | list) and depth < 10:
        if isinstance(value, dict) and isinstance(value.get("loc"), list):  # a validation error names its field here
            yield ".".join(map(str, value["loc"]))
        for each in value if isinstance(value, list) else [value.get(key) for key in _CAUSE_KEYS]:
            yield from _causes(each, depth + 1)


def _seconds(text: str) -> float:
    """Read a delay: seconds, a duration such as 1m30s, or a moment as a date or as a Unix time."""
    if re.fullmatch(r"\d{1,14}(\.\d+)?", text := text.strip()):
        number = float(text)
        return number if number < 1e9 else max(0, (number / 1000 if number > 1e11 else number) - time())
    if re.fullmatch(rf"({_DURATION} ?)+", text, re.I):
        return sum(float(number) * _UNITS[unit[:3].lower()] for number, unit in re.findall(_DURATION, text, re.I))
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with contextlib.suppress(ValueError, OverflowError):
            return max(0, parse(text).timestamp() - time())
    return 0
