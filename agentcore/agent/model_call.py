"""Gets one usable reply from the model, and retries after a server error, a silence or a malformed reply."""

import asyncio
from dataclasses import replace
from time import monotonic

from agentcore.agent.reply import ModelStep, parse_reply, thought_so_far
from agentcore.agent.transcript import Transcript
from agentcore.config import Config
from agentcore.errors import ModelError, NotUnderstood
from agentcore.events import Notice, Step, Thought
from agentcore.llm.model import Model, Prompt, Reply
from agentcore.security.event_log import EventLog

_FLUSH_SECONDS = 0.08
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30
_SHOWN_AFTER = 1 / 8  # of the silence that a model is allowed
_SHOWN_WITHIN_SECONDS = 15


class Retries:
    """Decides how long to wait after each failure of one step's calls."""

    def __init__(self, config: Config) -> None:
        self.failures = 0
        self._config = config
        self._rate_limits = 0
        self._waited = 0.0

    @property
    def are_spent(self) -> bool:
        return self.failures > self._config.max_retries_per_step

    def wait_after(self, error: ModelError) -> float:
        """The seconds to wait before the next try. Raises `ModelError` if there is to be none."""
        patience = self._config.model_patience_seconds
        if error.is_rate_limit:  # it passes with time, so it has its own allowance
            self._rate_limits += 1
        else:
            self.failures += 1
        if not error.transient or self.are_spent:
            raise error
        backoff = _FIRST_BACKOFF_SECONDS * 3 ** (self.failures + self._rate_limits - 1)
        seconds = max(error.wait_seconds, min(_LONGEST_BACKOFF_SECONDS, backoff))
        if error.wait_seconds > patience:
            raise ModelError(f"{_sentence(error)} It asks to wait {error.wait_seconds:,.0f} s. Resume after that.")
        if error.is_rate_limit and self._waited >= patience:
            raise ModelError(f"{_sentence(error)} That has lasted {self._waited:.0f} s. Resume to try again.")
        self._waited += seconds
        return seconds


class ModelCall:
    """One step's exchange with the model. It adds the time, the tokens and the cost to `step`."""

    def __init__(self, model: Model, config: Config, log: EventLog, step: Step, transcript: Transcript) -> None:
        self._model = model
        self._config = config
        self._log = log
        self._step = step
        self._transcript = transcript
        self._silences = 0
        self._thought = ""
        self._thought_at = 0.0

    async def ask(self, prompt: Prompt) -> ModelStep:
        """Raises `ModelError` after the last retry."""
        step, price, started = self._step, self._model.price, monotonic()
        try:
            chosen = await self._usable_reply(prompt)
        finally:
            step.model_ms = round((monotonic() - started) * 1000)
            step.cost = price.of(step.usage) if price and step.usage else None
        step.thought = chosen.thought
        await self._show_thought(chosen.thought)
        return chosen

    async def _usable_reply(self, prompt: Prompt) -> ModelStep:
        retries, asked = Retries(self._config), prompt
        while True:
            try:
                return parse_reply(await self._complete(asked))
            except ModelError as error:
                seconds = retries.wait_after(error)
                await self._log.record(
                    Notice(kind="retry", text=f"{_sentence(error)} Trying again in {seconds:.3g} s.")
                )
                await asyncio.sleep(seconds)
            except NotUnderstood as error:
                retries.failures += 1
                if retries.are_spent:
                    text = f"The model gave {retries.failures} unusable replies in a row. The last: {error}"
                    raise ModelError(text) from None
                await self._log.record(Notice(kind="retry", text=f"{error} Asking again."))
                asked = replace(
                    prompt, user=f"{prompt.user}\n\nYour last reply could not be used. {error} Reply again."
                )

    async def _complete(self, prompt: Prompt) -> Reply:
        """Call the model once, for as long as it writes. After a silence it gets twice the time: it may be slow."""
        loop, allowed = asyncio.get_running_loop(), self._config.model_silence_seconds * (2 if self._silences else 1)
        shown_after = min(_SHOWN_WITHIN_SECONDS, allowed * _SHOWN_AFTER)
        text = f"Waiting for the model: it has sent nothing for {shown_after:.3g} s, and is given up to {allowed:g} s."

        def tell_later() -> asyncio.TimerHandle:
            notice = Notice(kind="retry", text=text)
            return loop.call_later(shown_after, lambda: self._log.background.spawn(self._log.record(notice)))

        telling = tell_later()

        async def on_text(partial_reply: str) -> None:
            nonlocal telling
            deadline.reschedule(loop.time() + allowed)
            telling.cancel()
            telling = tell_later()
            if monotonic() - self._thought_at >= _FLUSH_SECONDS:  # each piece is a row in the log
                await self._show_thought(thought_so_far(partial_reply))

        try:
            async with asyncio.timeout(allowed) as deadline:
                reply = await self._model.complete(prompt, on_text)
        except TimeoutError:
            self._silences += 1
            raise ModelError(f"The model sent nothing for {allowed:g} s.", transient=True) from None
        finally:
            telling.cancel()
        self._transcript.add(prompt, reply)
        if reply.usage:
            self._step.usage = reply.usage.plus(self._step.usage)
        for note in reply.notes:
            self._log.notice(Notice(kind="info", text=note))
        return reply

    async def _show_thought(self, thought: str) -> None:
        if thought and thought != self._thought:
            restart = not thought.startswith(self._thought)
            text = thought if restart else thought.removeprefix(self._thought)
            await self._log.record(Thought(step=self._step.step, text=text, restart=restart))
            self._thought, self._thought_at = thought, monotonic()


def _sentence(error: ModelError) -> str:
    return f"{str(error).rstrip('.')}."
