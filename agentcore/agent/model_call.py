"""Gets one usable reply from the model, and retries after a server error or a malformed reply."""

import asyncio
from dataclasses import replace
from time import monotonic

from agentcore.actions.context import ActionContext
from agentcore.agent.reply import ModelStep, parse_reply, thought_so_far
from agentcore.agent.transcript import Transcript
from agentcore.errors import ModelError, NotUnderstood
from agentcore.events import Notice, Step, Thought, Usage
from agentcore.llm.model import Model, Price, Prompt
from agentcore.security.event_log import EventLog

_FLUSH_SECONDS = 0.08
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 60


class _ThoughtStream:
    """Streams the model's thought to the log. Small pieces are batched, since each is a row."""

    def __init__(self, log: EventLog, step: int) -> None:
        self._log = log
        self._step = step
        self._sent = ""
        self._sent_at = 0.0

    async def grow(self, partial_reply: str) -> None:
        if monotonic() - self._sent_at >= _FLUSH_SECONDS:
            await self.show(thought_so_far(partial_reply))

    async def show(self, thought: str) -> None:
        if thought and thought != self._sent:
            restart = not thought.startswith(self._sent)
            text = thought if restart else thought.removeprefix(self._sent)
            await self._log.record(Thought(step=self._step, text=text, restart=restart))
            self._sent, self._sent_at = thought, monotonic()


async def think(
    model: Model, prompt: Prompt, context: ActionContext, step: Step, transcript: Transcript, price: Price | None
) -> ModelStep:
    """Ask the model, and add its time, tokens and cost to `step`. Raises `ModelError` after the last retry."""
    started = monotonic()
    try:
        chosen = await _usable_reply(model, prompt, context, step, transcript)
    finally:
        step.model_ms = round((monotonic() - started) * 1000)
        step.cost = price.of(step.usage) if price and step.usage else None
    step.thought = chosen.thought
    return chosen


async def _usable_reply(
    model: Model, prompt: Prompt, context: ActionContext, step: Step, transcript: Transcript
) -> ModelStep:
    stream, asked = _ThoughtStream(context.log, step.step), prompt
    retries = context.config.max_retries_per_step
    for attempt in range(retries + 1):
        try:
            reply = await model.complete(asked, stream.grow)
            transcript.add(asked, reply, with_images=model.takes_images)
            if reply.usage:
                step.usage = Usage(**{name: count + getattr(step.usage, name, 0) for name, count in reply.usage})
            chosen = parse_reply(reply)
        except ModelError as error:
            if not error.transient or attempt == retries:
                raise
            seconds = max(error.wait_seconds, min(_LONGEST_BACKOFF_SECONDS, _FIRST_BACKOFF_SECONDS * 3**attempt))
            text = f"{str(error).rstrip('.')}. Trying again in {seconds:g} s."
            await context.log.record(Notice(kind="retry", text=text))
            await asyncio.sleep(seconds)
        except NotUnderstood as error:
            if attempt == retries:
                raise ModelError(f"The model gave {retries + 1} unusable replies in a row. The last: {error}") from None
            await context.log.record(Notice(kind="retry", text=f"{error} Asking again."))
            asked = replace(prompt, user=f"{prompt.user}\n\nYour last reply could not be used. {error} Reply again.")
        else:
            await stream.show(chosen.thought)
            return chosen
    raise AssertionError("the last attempt returns or raises")
