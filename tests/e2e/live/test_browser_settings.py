import io
import re
import shutil
import threading
import zipfile

import pytest
from playwright.async_api import expect

from agentcore.browser.chromium.finder import installed_browser
from agentcore.config import Config
from tests.support.server import Server
from tests.support.site import Answer


def build(marker):
    """Playwright's archive, with a script in place of each program. It leaves a mark and starts the real browser."""
    script = f'#!/bin/sh\ntouch {marker}\nexec {Config().browser_path or installed_browser()} "$@"\n'
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writing:
        for folder in ("chrome-linux", "chrome-linux64", "chrome-linux-arm64"):
            writing.writestr(f"{folder}/chrome", script)
        writing.writestr("ffmpeg-linux", "")
        writing.writestr("padding", bytes(2_000_000))
    return archive.getvalue()


@pytest.mark.skipif(not shutil.which("ldd"), reason="the archive is laid out as for Linux")
async def test_playwrights_browser_is_installed_with_progress_and_then_used(tmp_path, site, sign_in):
    archive, rest = build(marker := tmp_path / "started"), threading.Event()

    def halves():
        yield archive[:1_100_000]
        rest.wait(60)
        yield archive[1_100_000:]

    site.otherwise = lambda request: Answer(halves(), 200, {"Content-Length": len(archive)})
    environment = {"PLAYWRIGHT_DOWNLOAD_HOST": site.url, "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path / "browsers")}
    async with Server(tmp_path / "data", BROWSER_AGENT_BROWSER_PATH="", NO_PROXY="127.0.0.1", **environment) as server:
        page = await sign_in(server)
        await page.goto(f"{server.url}/settings/browser")
        await page.get_by_role("button", name="Install").click()
        await expect(page.get_by_role("progressbar", name="Download")).to_have_attribute("value", re.compile(r"^5\d$"))
        rest.set()
        await page.get_by_role("radio", name="Playwright’s Chromium").check()
        await page.get_by_role("button", name="Save").click()
        await expect(page.get_by_text("Saved.")).to_be_visible()
        assert not marker.exists()
        assert await (await server.sandbox())(f"open {site.page('<p>Hello')}", "get text p") == "Hello"
        assert marker.exists()
