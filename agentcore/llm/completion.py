"""Puts a reply together from a server's chunks, or from its one unstreamed answer."""

import json
import re
from functools import lru_cache
from typing import Any

from agentcore.events import Usage
from agentcore.llm.failures import Failure
from agentcore.llm.model import Prompt, Reply, objects_in
from agentcore.text import shorten

_LONGEST_TEXT = 100_000
_LONGEST_REASONING = 1_000_000
# Tokenizers cut text into such pieces first, and make at least one token of each.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]+|\d{1,3}| ?[^\w\s]+")
_CONTEXT_SIZES = (2048, 4096, 8192, 16_384, 32_768)
_SLACK_TOKENS = 300
_CUT_OFF = "The reply was cut off. Keep it shorter."
_NEVER_ANSWERED = "The model used up its output cap on reasoning. Raise the cap in Settings, or lower the effort."


class Completion:
    def __init__(self) -> None:
        self.text = ""
        self.usage: Usage | None = None
        self.has_choices = False
        self._reasoning = ""
        self._refusal = ""
        self._finish: str | None = None

    @property
    def is_too_long(self) -> bool:
        return len(self.text) > _LONGEST_TEXT or len(self._reasoning) > _LONGEST_REASONING

    def add(self, chunk: Any) -> bool:
        """Take in a chunk, and return whether the model wrote anything in it. Raises `Failure`."""
        if not isinstance(chunk, dict) or chunk.get("error"):
            raise Failure.within_success(chunk)
        if chunk.get("usage"):
            self.usage = _usage(chunk["usage"])
        written = ""
        for choice in chunk.get("choices") or []:
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise Failure.within_success(choice)
            part = choice.get("delta") or choice.get("message") or {}
            text, reasoning = _text(part.get("content")), _text(part.get("reasoning_content") or part.get("reasoning"))
            self.has_choices, self._finish = True, choice.get("finish_reason") or self._finish
            self.text += text
            self._reasoning += reasoning
            self._refusal += _text(part.get("refusal"))
            written += text + reasoning
        return bool(written.strip())

    def reply(self) -> Reply:
        if self._refusal or self._finish == "content_filter":
            return Reply(self.text, self.usage, f"The model refused: {shorten(self._refusal, 300) or 'content filter'}")
        if self._finish == "length" or self.is_too_long:
            return Reply(self.text, self.usage, _CUT_OFF if self.text.strip() else _NEVER_ANSWERED)
        # With a schema, some reasoning models put the reply at the end of their reasoning.
        if not self.text.strip() and (drafts := objects_in(self._reasoning[-_LONGEST_TEXT:])):
            return Reply(json.dumps(drafts[-1], ensure_ascii=False), self.usage)
        return Reply(self.text, self.usage)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(part.get("text") if isinstance(part, dict) else part) for part in content)
    return content if isinstance(content, str) else ""


def _usage(counted: dict[str, Any]) -> Usage:
    details, total = counted.get("prompt_tokens_details") or {}, counted.get("prompt_tokens") or 0
    read = details.get("cached_tokens") or counted.get("cache_read_input_tokens") or 0
    written = details.get("cache_write_tokens") or counted.get("cache_creation_input_tokens") or 0
    output = counted.get("completion_tokens") or 0
    return Usage(
        input_tokens=total if total >= read + written else total + read + written,  # some count the cache apart
        cached_tokens=read,
        cache_write_tokens=written,
        output_tokens=max(
            output, (counted.get("total_tokens") or 0) - total
        ),  # Gemini's reasoning is only in the total
    )


@lru_cache(maxsize=4)
def _count_pieces(system_prompt: str) -> int:
    return len(_PIECE.findall(system_prompt))


def tokens_lost(prompt: Prompt, usage: Usage | None) -> int:
    """At least how many of the prompt's tokens the server did not read, or 0 if its count shows no such loss."""
    read, text = usage.input_tokens if usage else 0, prompt.system + prompt.user
    if read < _count_pieces(prompt.system) / 2:  # that is no count of this prompt
        return 0
    least = 0.9 * (_count_pieces(prompt.system) + len(_PIECE.findall(prompt.user)))
    # Some gateways only estimate, at four characters a token. An estimate does not land on the size of a context.
    if not any(abs(read - size) <= 8 for size in _CONTEXT_SIZES):
        least = min(least, len(text) / 4) - _SLACK_TOKENS
    return max(0, round(least) - read)
