import shutil

from agentcore.browser.chromium.finder import installed_browser
from agentcore.config import Config


def light_browser():
    """Chromium without its windows, whose contexts cost half as much. Most servers under test use the full browser."""
    return Config().browser_path or shutil.which("chromium-headless-shell") or installed_browser()
