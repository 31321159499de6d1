"""The model form."""

import asyncio
from time import monotonic
from typing import Annotated

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field

from agentcore.agent.reply import SCHEMA_NAME, parse_reply, reply_schema, system_prompt
from agentcore.config import WebUrl
from agentcore.errors import ModelError, NotUnderstood
from agentcore.llm.model import Model, Prompt
from agentcore.llm.openai_model import OPENAI_URL, OpenAIModel
from agentcore.security.cards import ActionCard
from agentcore.security.second_opinion import objection
from dashboard import bus
from dashboard.access import person
from dashboard.services import model_choice
from dashboard.services.model_choice import DEFAULT_MAIN_MODEL, DEFAULT_SECURITY_MODEL, ModelChoice
from dashboard.views.common import refreshed

_TEST_SECONDS = 120
_PRESETS = {
    "OpenAI": ModelChoice(OPENAI_URL, "", DEFAULT_MAIN_MODEL, DEFAULT_SECURITY_MODEL),
    "OpenRouter": ModelChoice(
        "https://openrouter.ai/api/v1", "", f"openai/{DEFAULT_MAIN_MODEL}", f"openai/{DEFAULT_SECURITY_MODEL}"
    ),
    "Ollama": ModelChoice("http://127.0.0.1:11434/v1", "", "", ""),
    "llama.cpp": ModelChoice("http://127.0.0.1:8080/v1", "", "default", "default"),
    "vLLM": ModelChoice("http://127.0.0.1:8000/v1", "", "", ""),
}


class _Form(BaseModel, str_strip_whitespace=True):
    base_url: Annotated[WebUrl, Field(max_length=500)]
    api_key: str = Field("", max_length=2000, pattern=r"^[!-~]*$")
    main_model: str = Field(min_length=1, max_length=200)
    security_model: str = Field("", max_length=200)


def _choice(request: HttpRequest) -> ModelChoice:
    """A blank key keeps the present one, but only for the server that it was given for."""
    form, present = _Form.model_validate(request.POST.dict()), model_choice.current()
    base_url = form.base_url.rstrip("/").removesuffix("/chat/completions")
    kept = present.api_key if present and present.base_url == base_url else ""
    return ModelChoice(base_url, form.api_key or kept, form.main_model, form.security_model)


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    saved, environment = model_choice.saved(), model_choice.from_environment()
    context = {"saved": saved, "environment": environment, "presets": _PRESETS}
    return render(
        request, "dashboard/settings/model.html", context | {"shown": saved or environment or _PRESETS["OpenAI"]}
    )


@require_POST
def save(request: HttpRequest) -> HttpResponse:
    model_choice.save(_choice(request), person(request.user))
    return refreshed(request, "The model is saved.")


@require_POST
def forget(request: HttpRequest) -> HttpResponse:
    model_choice.save(None, person(request.user))
    return refreshed(request, "The saved model and its key are removed.")


async def _try_main(model: Model) -> None:
    task = "# So far\nUser (a new task): Say hello.\n\n# The page now\nNo page is open yet."
    parse_reply(await model.complete(Prompt(system_prompt(), task, SCHEMA_NAME, reply_schema())))


async def _try_security(model: Model) -> None:
    await objection(model, ActionCard(tool="click", summary='Click link "Next page"'), None, None)


@require_POST
async def test(request: HttpRequest) -> HttpResponse:
    """Asks each model what it will really be asked."""
    person(await request.auser()).require("admin")
    choice, results = await bus.db(_choice, request), []
    trials = [("Main model", choice.main_model, _try_main), ("Security model", choice.security_model, _try_security)]
    for role, name, trial in (each for each in trials if each[1]):
        model, started, problem = OpenAIModel(name, choice.base_url, choice.api_key), monotonic(), ""
        try:
            await asyncio.wait_for(trial(model), _TEST_SECONDS)
        except (ModelError, NotUnderstood, TimeoutError) as error:
            problem = str(error) or f"No answer came within {_TEST_SECONDS} seconds."
        finally:
            await model.close()
        results.append({"role": role, "problem": problem, "milliseconds": round((monotonic() - started) * 1000)})
    return HttpResponse(render_to_string("dashboard/settings/model_test.html", {"results": results}))
