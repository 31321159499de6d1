"""The limits of one run. They are checked before each model call, and start afresh when the operator continues."""

from dataclasses import dataclass

from agentcore.config import Config
from agentcore.events import Step


@dataclass
class Budget:
    config: Config
    steps: int = 0
    seconds: float = 0
    tokens: int = 0
    cost: float = 0

    def spend(self, step: Step) -> None:
        self.steps += 1
        self.seconds += (step.model_ms + step.browser_ms) / 1000
        self.tokens += sum(each.input_tokens + each.output_tokens for each in (step.usage, step.security_usage) if each)
        self.cost += step.cost or 0

    def exhausted(self) -> str | None:
        config = self.config
        for spent, limit, unit in (
            (self.steps, config.max_steps, "steps"),
            (self.seconds / 60, config.max_minutes, "minutes"),
            (self.tokens, config.max_tokens, "tokens"),
            (self.cost, config.max_cost, "dollars"),
        ):
            if limit is not None and spent >= limit:
                return f"The limit of {limit:,.10g} {unit} is reached. Continue for as much again."
        return None
