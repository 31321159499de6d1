import errno
import socket
from ipaddress import ip_address

import pytest

from agentcore.live.requests import Go
from agentcore.live.viewer import Viewer
from agentcore.security.network import boundaries, egress
from agentcore.security.network.boundaries import OutOfBounds
from tests.support.site import Answer
from tests.support.waiting import until


@pytest.fixture
def closed():
    """The address of a port that is ours, and refuses."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


async def test_a_refusal_is_named_wherever_it_shows(pilot, site, closed):
    site.pages["/away"] = Answer("", 302, {"Location": f"{closed}/there"})
    html = f"<a href={closed}/a>Go</a><img src={closed}/b.png><script>new WebSocket('ws{closed[4:]}')</script>"
    url = site.page(f"{html}<form method=post action={closed}/c><button>Send</button></form>")
    await pilot(f"open {url}")
    console = pilot.session.browser.tabs.console
    await until(lambda: len([text for _, text in console if text.endswith(": connection refused")]) == 2)
    assert f"Could not load {closed}/a: connection refused." in await pilot("click {Go}")
    await pilot.session.browser.tabs.current.page.wait_for_url("chrome-error:**")
    assert "It did not load: connection refused." in await pilot("snapshot")
    assert "connection refused" in await pilot(f"open {url}", "click {Send}")
    assert pilot.host.of_type("write_answer")[0].failure == "connection refused"
    assert await pilot.fails(f"open {site.url}/away") == f"Could not load {closed}/there: connection refused."
    assert "SOCKS" not in await pilot("network requests") + str(pilot.host.events) + str(console)

    told = []
    await pilot.session.live_view.hand_to("Ann", Viewer(tell=told.append))
    await pilot.session.live_view.takeover.send(Go(type="go", url=closed))
    await until(lambda: told)
    assert told[0]["message"] == f"Could not load {closed}/: connection refused."


async def test_the_action_after_a_failed_load_starts_from_the_error_page(pilot, site, closed):
    url = site.page("<p>Here", "/slow") + "?ms=100"
    await pilot(f"open {url}")
    for command, answer in (("back", f"At {url}"), (f"open {url}", f"At {url}"), ("get url", f"{closed}/")):
        await pilot.fails(f"open {closed}")
        assert await pilot(command) == answer


async def test_each_cause_has_its_words_and_its_error_page(pilot, monkeypatch):
    causes = [
        (socket.gaierror(socket.EAI_NONAME, ""), "the name does not resolve", "ERR_NAME_NOT_RESOLVED"),
        (OSError(errno.ENETUNREACH, ""), "network is unreachable", "ERR_ADDRESS_UNREACHABLE"),
        (TimeoutError(), "the connection timed out", "ERR_TIMED_OUT"),
        (OutOfBounds("It is private."), "It is private.", "ERR_BLOCKED_BY_CLIENT"),
    ]

    async def resolve(host):
        return [ip_address("127.0.0.1")]

    async def dial(addresses, port):
        raise causes[port - 8000][0]

    monkeypatch.setattr(boundaries, "resolve", resolve)
    monkeypatch.setattr(egress, "_dial", dial)
    codes = {}  # the browser draws its error page from these
    await pilot("open about:blank")
    pilot.session.browser.tabs.context.on(
        "requestfailed", lambda request: codes.setdefault(request.url, request.failure)
    )
    for port, (_, words, code) in enumerate(causes, 8000):
        url = f"http://shop.test:{port}/"
        assert words in (await pilot.run(f"open {url}")).stderr
        await until(lambda url=url: url in codes)
        assert codes[url].startswith(f"net::{code}")


async def test_going_back_to_a_page_that_does_not_load_fails(pilot, site, closed):
    await pilot.fails(f"open {closed}/")
    assert await pilot.fails("reload") == f"Could not load {closed}/: connection refused."
    await pilot(f"open {site.page('<p>Fine')}")
    assert await pilot.fails("back") == f"Could not load {closed}/: connection refused."
