"""Settings for the browser."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from agentcore.browser.chromium.finder import PLAYWRIGHTS
from dashboard.access import person
from dashboard.config import load_config
from dashboard.lib import forms
from dashboard.services.setup import browser_install, browsers
from dashboard.views.common import needs, refreshed


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    row, config, installed = browsers.current(), load_config(), browsers.installed()
    context = {
        "settings": row,
        "installed": installed,
        "in_use": row.browser if row.browser in installed else next(iter(installed), ""),
        "fixed_by": "BROWSER_AGENT_CDP_URL" if config.cdp_url else config.browser_path and "BROWSER_AGENT_BROWSER_PATH",
        "can_install": PLAYWRIGHTS not in installed,
        "installing": browser_install.is_under_way(row),
        "engines": browsers.SEARCH_ENGINES,
    }
    return render(request, "dashboard/settings/browser.html", context)


@require_POST
def save(request: HttpRequest) -> HttpResponse:
    browser, search = forms.field(request, "browser"), forms.field(request, "search").strip()
    is_unknown = browser and browser not in browsers.installed()
    with forms.labelled("Sessions run in" if is_unknown else "Search engine of the address bar"):
        browsers.choose(person(request.user), browser, search)
    return refreshed(request, "Saved. Sessions that have a browser open keep it.")


@require_POST
def install(request: HttpRequest) -> HttpResponse:
    browser_install.start(person(request.user))
    return HttpResponseClientRefresh()


@require_GET
@needs("admin")
def install_progress(request: HttpRequest) -> HttpResponse:
    if not browser_install.is_under_way(row := browsers.current()):
        return HttpResponseClientRefresh()
    return render(request, "dashboard/settings/browser_progress.html", {"settings": row})
