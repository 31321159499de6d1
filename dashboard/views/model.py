"""The model and its prices."""

from typing import Annotated

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field

from agentcore.config import WebUrl
from agentcore.llm.servers import OPENAI_URL
from dashboard import bus
from dashboard.access import person
from dashboard.lib import forms
from dashboard.services.setup import model_choice, prices
from dashboard.services.setup.model_check import check_models
from dashboard.services.setup.model_choice import DEFAULT_MAIN_MODEL, DEFAULT_SECURITY_MODEL, ModelChoice
from dashboard.views.common import needs, refreshed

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
    """Read the model form. A blank key keeps the present one, but only if the address is the same."""
    form, present = forms.read(request, _Form, base_url="Address", api_key="API key"), model_choice.current()
    base_url = form.base_url.rstrip("/").removesuffix("/chat/completions")
    kept = present.api_key if present and present.base_url == base_url else ""
    return ModelChoice(base_url, form.api_key or kept, form.main_model, form.security_model)


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    if not (who := person(request.user)).is_admin:  # Settings opens at the first page that is theirs
        return redirect("profiles" if "run" in who.scopes else "account")
    saved, environment = model_choice.saved(), model_choice.from_environment()
    shown = saved or environment or _PRESETS["OpenAI"]
    context = {"saved": saved, "environment": environment, "presets": _PRESETS, "shown": shown}
    return render(request, "dashboard/settings/model.html", context)


@require_POST
@needs("admin")
def save(request: HttpRequest) -> HttpResponse:
    model_choice.save(_choice(request), person(request.user))
    return refreshed(request, "The model is saved.")


@require_POST
def forget(request: HttpRequest) -> HttpResponse:
    model_choice.save(None, person(request.user))
    return refreshed(request, "The saved model and its key are removed.")


@require_POST
async def test(request: HttpRequest) -> HttpResponse:
    person(await request.auser()).require("admin")
    trials = await check_models(await bus.db(_choice, request))
    return HttpResponse(render_to_string("dashboard/settings/model_test.html", {"results": trials}))


@require_GET
@needs("admin")
def prices_page(request: HttpRequest) -> HttpResponse:
    context = {"prices": prices.table(), "model": model_choice.current()}
    return render(request, "dashboard/settings/prices.html", context)


@require_POST
@needs("admin")
def add_price(request: HttpRequest) -> HttpResponse:
    prices.store(forms.read(request, prices.NewPrice, cached="Cached input"), person(request.user))
    return refreshed(request, "The price is saved.")


@require_POST
def remove_price(request: HttpRequest) -> HttpResponse:
    prices.remove(forms.field(request, "model"), person(request.user))
    return refreshed(request, "The price is removed.")
