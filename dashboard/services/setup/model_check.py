"""Tests the chosen models, each with the kind of prompt that it will really get."""

import asyncio
from dataclasses import dataclass
from time import monotonic

from agentcore.agent.reply import SCHEMA_NAME, parse_reply, reply_schema, system_prompt
from agentcore.errors import ModelError, NotUnderstood
from agentcore.llm.model import Model, Prompt
from agentcore.llm.openai_model import OpenAIModel
from agentcore.security.gate.cards import ActionCard
from agentcore.security.gate.model_review import objection_in, review
from dashboard.services.setup.model_choice import ModelChoice

_SECONDS = 120


@dataclass(frozen=True)
class ModelCheck:
    role: str
    problem: str
    milliseconds: int


async def _try_main(model: Model) -> None:
    task = "# So far\nUser (a new task): Say hello.\n\n# The page now\nNo page is open yet."
    parse_reply(await model.complete(Prompt(system_prompt(), task, SCHEMA_NAME, reply_schema())))


async def _try_security(model: Model) -> None:
    objection_in(await review(model, ActionCard(tool="click", summary='Click link "Next page"'), [], None))


async def check_models(choice: ModelChoice) -> list[ModelCheck]:
    roles = [("Main model", choice.main_model, _try_main), ("Security model", choice.security_model, _try_security)]
    checks = []
    for role, name, attempt in (each for each in roles if each[1]):
        model, started, problem = OpenAIModel(choice.spec(name)), monotonic(), ""
        try:
            await asyncio.wait_for(attempt(model), _SECONDS)
        except (ModelError, NotUnderstood, TimeoutError) as error:
            problem = str(error) or f"No answer came within {_SECONDS} seconds."
        finally:
            await model.close()
        checks.append(ModelCheck(role, problem, round((monotonic() - started) * 1000)))
    return checks
