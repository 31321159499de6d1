"""How model servers differ: what each is sent, and how it says that it cannot take a part of that."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from agentcore.llm.model import Prompt, messages_of

OPENAI_URL = "https://api.openai.com/v1"
_OUTPUT_TOKENS = 8192
_OPENAI_OUTPUT_TOKENS = 25_000  # its cap includes the reasoning
_OPENAI_MODEL = re.compile(r"(openai/)?(gpt-|o)\d", re.I)
_GPT_VERSION = re.compile(r"gpt-(\d+(?:\.\d+)?)", re.I)
_FIRST_GPT_WITH_BREAKPOINTS = 5.6
_CAP = r"max_(completion_)?tokens|output tokens|in the completion"  # vLLM reserves the cap out of the context
_UNSUPPORTED = re.compile(
    r"not (\w+ )?(support|accept|allow|permitted|implemented|enabled|an? (multimodal|vision))|n't support|unsupported|"
    r"no endpoints|only supported|unknown (variant|field)|text.only|missing data required",
    re.I,
)


@dataclass(frozen=True)
class ModelSpec:
    """A model on a server. With None, the output cap and the reasoning effort have their defaults."""

    name: str
    base_url: str = OPENAI_URL
    api_key: str = field(default="", repr=False)
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_local(self) -> bool:
        """Whether it is on this machine, or on the one that runs this container. No proxy could reach it."""
        return self.host in ("localhost", "127.0.0.1", "::1", "host.docker.internal", "host.containers.internal")

    @property
    def is_openai(self) -> bool:
        return self.host.endswith(("api.openai.com", ".azure.com")) or bool(_OPENAI_MODEL.match(self.name))


@dataclass(frozen=True)
class Feature:
    """An optional part of a request."""

    named_by: str  # in a refusal
    note: str = ""  # for the operator, when a request goes without it


FEATURES = {
    "stream_options": Feature(r"stream_options|include_usage", "refuses to count tokens, so the cost may be unknown"),
    "cache_marks": Feature(r"prompt_cache|cache_control", "refuses cache breakpoints, so they are left out"),
    "reasoning_effort": Feature(r"reasoning.effort|think", "refuses a reasoning effort, so it is left out"),
    "usual_cap": Feature(_CAP),
    "other_cap": Feature(_CAP, "refuses the output cap, so it is left out"),
    "schema": Feature(r"response_format|schema|grammar", "refuses the reply's schema, so the prompt alone gives it"),
    "images": Feature(r"image|multimodal|vision|content.{0,20} be a string", "refuses pictures, so it gets only text"),
}


def cache_mark(spec: ModelSpec, *, writes_cache: bool) -> dict[str, Any] | None:
    """The breakpoint that this server needs. One that has billed no cache write reuses any prefix, and needs none."""
    if "claude" in spec.name.lower():
        return {"cache_control": {"type": "ephemeral"}}
    version = _GPT_VERSION.search(spec.name)
    is_recent_gpt = version and _FIRST_GPT_WITH_BREAKPOINTS <= float(version[1]) < 35  # Azure spells 3.5 as 35
    return {"prompt_cache_breakpoint": {"mode": "explicit"}} if is_recent_gpt or writes_cache else None


def request_for(
    spec: ModelSpec, prompt: Prompt, without: Collection[str], mark: dict[str, Any] | None
) -> tuple[dict[str, Any], list[str]]:
    """Build a request, and list the features that it uses."""
    caps = ["max_completion_tokens", "max_tokens"] if spec.is_openai else ["max_tokens", "max_completion_tokens"]
    cap = spec.max_output_tokens or (_OPENAI_OUTPUT_TOKENS if spec.is_openai else _OUTPUT_TOKENS)
    schema = {"name": prompt.schema_name, "strict": True, "schema": prompt.schema}
    fields: dict[str, dict[str, Any]] = {"stream_options": {"stream_options": {"include_usage": True}}}
    if mark:
        # Without this, OpenAI also writes each whole prompt to its cache, at a premium and never to be read.
        fields["cache_marks"] = {} if "cache_control" in mark else {"prompt_cache_options": {"mode": "explicit"}}
    if spec.reasoning_effort:
        fields["reasoning_effort"] = {"reasoning_effort": spec.reasoning_effort}
    fields |= {"other_cap": {caps[1]: cap}} if "usual_cap" in without else {"usual_cap": {caps[0]: cap}}
    fields["schema"] = {"response_format": {"type": "json_schema", "json_schema": schema}}
    if prompt.images:
        fields["images"] = {}
    used = [feature for feature in fields if feature not in without]
    request = {"model": spec.name, "messages": messages_of(prompt, "images" in used, mark), "stream": True}
    for feature in used:
        request |= fields[feature]
    return request, used


def refused_feature(status: int, cause: str, used: list[str]) -> str | None:
    """The feature that an error refuses. A server's own failure counts only if it says so, as llama.cpp's 500 does."""
    if status not in (400, 413, 415, 422) and not (status in (404, 500, 501) and _UNSUPPORTED.search(cause)):
        return None
    return next((feature for feature in used if re.search(FEATURES[feature].named_by, cause, re.I)), None)


def is_lasting(feature: str, cause: str) -> bool:
    """Whether the refusal holds for later requests too. That of one broken picture or long prompt does not."""
    if feature == "images":
        return bool(_UNSUPPORTED.search(cause) or "string" in cause)
    return "context" not in cause.lower()
