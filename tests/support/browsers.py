import shutil

from agentcore.browser.chromium.finder import installed_browser
from agentcore.config import Config

# For a server under test that should choose its browser as a user's does.
FULL_BROWSER = {"BROWSER_AGENT_BROWSER_PATH": str(Config().browser_path or "")}


def light_browser():
    """Chromium without its windows, whose contexts cost half as much."""
    return Config().browser_path or shutil.which("chromium-headless-shell") or installed_browser()
