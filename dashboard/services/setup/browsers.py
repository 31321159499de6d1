"""Which browser sessions run in, and where the address bar searches."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from agentcore.browser.chromium.environment import PLAYWRIGHT, PYTHON, inherited
from agentcore.browser.chromium.finder import PLAYWRIGHTS, installed_browsers
from agentcore.security.network.sites import endpoint_of
from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import BrowserSettings
from dashboard.models.browsers import DEFAULT_SEARCH
from dashboard.services import audit

SEARCH_ENGINES = {
    "DuckDuckGo": DEFAULT_SEARCH,
    "Google": "https://www.google.com/search?q=%s",
    "Bing": "https://www.bing.com/search?q=%s",
    "Baidu": "https://www.baidu.com/s?wd=%s",
    "Yandex": "https://yandex.com/search/?text=%s",
}
_PRINT_PATH = (
    "from playwright.sync_api import sync_playwright as start\nwith start() as p: print(p.chromium.executable_path)"
)


def current() -> BrowserSettings:
    return BrowserSettings.objects.first() or BrowserSettings(pk=1)


def chosen() -> str:
    return current().browser


@cache
def _playwright_executable() -> Path:
    """The path of Playwright's Chromium. Only its driver knows, which needs its own event loop: hence a subprocess."""
    command, env = [sys.executable, "-c", _PRINT_PATH], inherited(*PYTHON, *PLAYWRIGHT)
    return Path(subprocess.run(command, capture_output=True, text=True, env=env).stdout.strip())


def installed() -> dict[str, Path]:
    own = _playwright_executable()
    return installed_browsers() | ({PLAYWRIGHTS: own} if own.is_file() else {})


def choose(who: Principal, browser: str, search: str) -> None:
    who.require("admin")
    if browser and browser not in installed():
        raise Refused(400, f"{clean(browser)[:100]} is not installed on this machine.")
    if not (search.startswith("http") and endpoint_of(search) and "%s" in search) or clean(search)[:500] != search:
        raise Refused(400, f"A search address has up to 500 characters, and %s for the words, like {DEFAULT_SEARCH}.")
    row = BrowserSettings.objects.update_or_create(pk=1, defaults={"browser": browser, "search": search})[0]
    audit.record(who, "settings", f"Set the browser to {row}, and the search engine to {search}")
