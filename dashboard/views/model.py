"""The model and its prices."""

from typing import Annotated, get_args

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field

from agentcore.config import Effort, WebUrl
from dashboard import bus
from dashboard.access import person
from dashboard.config import load_config
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.services.setup import model_choice, prices
from dashboard.services.setup.model_check import check_models
from dashboard.services.setup.model_choice import ModelChoice
from dashboard.services.setup.model_presets import PRESETS
from dashboard.views.common import needs, refreshed


class _Form(BaseModel, str_strip_whitespace=True):
    base_url: Annotated[WebUrl, Field(max_length=500)]
    api_key: str = Field("", max_length=2000, pattern=r"^[!-~]*$")
    main_model: str = Field(min_length=1, max_length=200)
    security_model: str = Field("", max_length=200)
    max_output_tokens: int | None = Field(None, ge=16, le=10_000_000)
    reasoning_effort: Effort | None = None


def _choice(request: HttpRequest) -> ModelChoice:
    """Read the model form. A blank key keeps the present one, but only if the address is the same."""
    form = forms.read(request, _Form, base_url="Address", api_key="API key", max_output_tokens="Output cap")
    base_url, present = model_choice.base_address(form.base_url), model_choice.current()
    if "//RESOURCE." in base_url:  # or the key would go to whoever has that name
        raise Refused(400, "Address: put the name of your Azure resource in place of RESOURCE")
    kept = present.api_key if present and present.base_url == base_url else ""
    key, effort = form.api_key or kept, form.reasoning_effort or ""
    return ModelChoice(base_url, key, form.main_model, form.security_model, form.max_output_tokens, effort)


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    if not (who := person(request.user)).is_admin:  # Settings opens at the first page that is theirs
        return redirect("profiles" if "run" in who.scopes else "account")
    saved, environment = model_choice.saved(), model_choice.from_environment()
    shown, config = saved or environment or PRESETS["OpenAI"], load_config()
    context = {
        "saved": saved,
        "environment": environment,
        "presets": PRESETS,
        "shown": shown,
        "hint": next((each.hint for each in PRESETS.values() if each.base_url == shown.base_url), ""),
        "efforts": get_args(Effort),
        "usual_cap": config.max_output_tokens,
        "usual_effort": config.reasoning_effort,
    }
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
    choice = await bus.db(_choice, request)
    await bus.db(model_choice.forget_refusals)
    trials = await check_models(choice, await bus.db(prices.table))
    return HttpResponse(render_to_string("dashboard/settings/model_test.html", {"results": trials}))


@require_GET
@needs("admin")
def prices_page(request: HttpRequest) -> HttpResponse:
    own, choice = prices.table(), model_choice.current()
    in_use = {role: prices.in_use(spec, own) for role, spec in choice.specs().items()} if choice else {}
    context = {"prices": own, "in_use": in_use, "model": choice}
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
