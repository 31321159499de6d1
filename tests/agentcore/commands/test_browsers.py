"""Which browser a session gets, and how it reaches the network."""

import asyncio
import contextlib
import os
import re
import select
import shutil
import socket
import socketserver
import subprocess
import threading

import pytest

from agentcore.actions.context import Caller
from agentcore.browser.chromium.finder import installed_browser
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.config import Config
from tests.support.waiting import until


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy that leads to the test's site, whatever it is asked for."""

    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.asked.append(head.split()[1].decode())
        with socket.create_connection(self.server.site.server_address) as site, contextlib.suppress(OSError):
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                site.sendall(head.replace(self.server.site.url.encode(), b"", 1) + b"\r\n")
            other = {site: self.request, self.request: site}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(site):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.site, server.asked = True, site, []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
async def make_pool():
    async with contextlib.AsyncExitStack() as stack:

        def make(**config):
            pool = BrowserPool(Config(**config))
            stack.push_async_callback(pool.close)
            return pool

        yield make


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture
async def debugger_port(tmp_path):
    if not (program := installed_browser()):
        pytest.skip("needs an installed browser")
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", "--user-agent=Attached Chrome"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    announced = tmp_path / "profile/DevToolsActivePort"
    with running(program, *flags, *offline, f"--user-data-dir={announced.parent}", "about:blank"):
        yield int((await until(lambda: announced.exists() and announced.read_text(), 60)).split()[0])


@pytest.fixture
def display(monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    reading, writing = os.pipe()
    with running("Xvfb", "-displayfd", str(writing), "-screen", "0", "1400x1100x24", pass_fds=[writing]):
        os.close(writing)
        with os.fdopen(reading) as number:
            monkeypatch.setenv("DISPLAY", f":{number.readline().strip()}")
        yield


async def works(pilot, site):
    """Returns the user agent that the site saw."""
    await pilot.session.browser.open()  # a cold start on a busy machine can use up the time limit of a command
    await pilot(f"open {site.page('<form method=post><input name=q><button>Send</button></form>')}")
    await pilot("fill input tea", "click {Send}", "screenshot")
    assert [write.body for write in site.writes] == [b"q=tea"]
    return site.writes[0].headers["User-Agent"]


async def test_headless_mode_passes_for_ordinary_chrome(make_pool, make_pilot, site):
    pilot = make_pilot("open", browsers=make_pool())
    assert " Chrome/" in await works(pilot, site)
    assert "Headless" not in str(site.writes[0].headers) + await pilot(
        "eval [navigator.userAgent, navigator.userAgentData.brands]"
    )


async def test_the_sandbox_is_tried_first_and_given_up_only_with_a_warning(make_pool, monkeypatch, caplog):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    chromium = await make_pool().get()
    command_line = (await chromium.cdp.send("SystemInfo.getInfo"))["commandLine"]
    assert ("--no-sandbox" in command_line) == ("runs without one" in caplog.text)


async def test_the_features_that_playwright_turns_off_stay_off(pool):
    cdp = (await pool.get()).cdp
    processes = (await cdp.send("SystemInfo.getProcessInfo"))["processInfo"]
    [browser] = [process["id"] for process in processes if process["type"] == "browser"]
    started_as = await asyncio.to_thread(subprocess.check_output, ["ps", "-ww", "-o", "args=", "-p", str(browser)])
    theirs, ours = re.findall(rb"--disable-features=(\S+)", started_as)
    assert set(theirs.split(b",")) <= set(ours.split(b","))


async def test_the_proxy_flag(pilot, site, proxy):
    assert "Hello" in await pilot(f"--proxy {proxy.url} open {site.page('Hello')}", "snapshot")
    assert f":{site.server_port}" in proxy.asked[0]


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", True), ("127.0.0.1", False)])
async def test_a_proxy_from_the_environment(make_pilot, site, proxy, no_proxy, proxied):
    pilot = make_pilot("open", HTTP_PROXY=proxy.url, NO_PROXY=no_proxy)
    await works(pilot, site)
    assert bool(proxy.asked) == proxied


async def test_connect(debugger_port, make_pool, make_pilot, site):
    pilot = make_pilot("open", browsers=make_pool())
    refused = await pilot.session.commands.execute(f"connect {debugger_port}", Caller("command"), 30)
    assert (refused.exit_code, refused.stderr) == (3, "`connect` needs the admin scope.")
    assert "Could not attach" in await pilot.fails(f"connect {site.server_port}")
    await pilot(f"connect {debugger_port}")
    assert await works(pilot, site) == "Attached Chrome"


async def test_cdp_url(debugger_port, make_pool, make_pilot, site):
    pilot = make_pilot("guarded", browsers=make_pool(cdp_url=f"http://127.0.0.1:{debugger_port}"))
    pilot.host.answer = "approved"
    assert await works(pilot, site) == "Attached Chrome"
    assert len(pilot.host.questions) == 1


async def test_local_chrome_has_a_window(display, make_pool, make_pilot, site):
    pool = make_pool(browser_mode="local_chrome")
    pilot = make_pilot("open", browsers=pool)
    await works(pilot, site)
    await pilot("tab new", "tab 0", "click input", "pdf page.pdf")
    cdp = await (await pool.get()).browser.new_browser_cdp_session()
    assert "Headless" not in (await cdp.send("Browser.getVersion"))["userAgent"]
