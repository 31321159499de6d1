import json
import re
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pyotp
import pytest

from agentcore.security.secrets import Secret
from tests.agentcore.security.pages import button, serve
from tests.support.secret_pages import BOXES, DIGITS, ONE_FIELD, PAINTED, SPREAD
from tests.support.site import Answer, redirect

TOTP = pyotp.TOTP("JBSWY3DPEHPK3PXP" * 2)
FILL = "fill input:first-child {{secret:otp}}"
SOCKET = "<script>socket = new WebSocket('$SITE/socket'.replace('http', 'ws'))</script>"


def form(fields, action="/check", method="post"):
    return f"<form method={method} action={action}>{fields}<button>Confirm</button></form>"


PAGES = {
    "spread, and redirected": form(SPREAD, "/moved"),
    "boxes that keep the focus": form(BOXES.replace("oninput", "data-unused")),
    "painted": form(PAINTED),
    "by GET": form(BOXES, method="get"),
    "an array": BOXES + button(f"post('/check', {{ digits: {DIGITS}.map(Number) }})"),
    "a header": BOXES + button(f"post('/check', '', {{ headers: {{ 'X-Code': {DIGITS}.join('') }} }})"),
    "a message": SOCKET + SPREAD + button(f"socket.send(JSON.stringify({{ answer: {DIGITS}.join('') }}))"),
}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1_800_000_000)
    monkeypatch.setattr(pyotp.TOTP, "now", lambda totp: totp.at(clock.now))
    return clock


@pytest.fixture
def checked(site, clock):
    """Whether each code that the site got was the one of that moment."""
    verdicts = []

    def check(text):
        verdicts.append("".join(re.findall(r"\d", text)) == TOTP.at(clock.now))
        return ["ok"]

    def check_request(request):
        body = request.body.decode() or urlsplit(request.path).query
        values = body if body.startswith("{") else "".join(value for _, value in parse_qsl(body))
        check(values + {name.lower(): value for name, value in request.headers.items()}.get("x-code", ""))
        return Answer()

    site.pages |= {"/check": check_request, "/moved": redirect("/check", 307)}
    site.on_message = lambda message: check(message.decode())
    return verdicts


def slow_pilot(make_pilot, policy, clock):
    pilot = make_pilot(policy)
    pilot.host.stored_secrets = [Secret("otp", TOTP.secret, ["127.0.0.1"], "totp")]
    pilot.host.answer = lambda _: setattr(clock, "now", clock.now + 600) or "approved"
    return pilot


async def sign_in(pilot, site, clock, page):
    """Return the code that was typed, and all that was read and kept."""
    await pilot("open " + serve(site, page), FILL)
    typed = TOTP.at(clock.now)
    read = [await pilot(each) for each in ("snapshot", "get text body", "get html body")]
    clock.now += 60
    await pilot("click button")
    read += [await pilot("network requests"), await pilot("get url")]
    return typed, "\n".join([*read, *(each.model_dump_json() for each in [*pilot.host.events, *pilot.host.questions])])


async def test_under_strict_the_code_is_fresh_and_never_shown(make_pilot, site, clock, checked):
    pilot = slow_pilot(make_pilot, "strict", clock)
    for number, (name, page) in enumerate(PAGES.items(), 1):
        pilot.host.events.clear()
        pilot.host.questions.clear()
        typed, kept = await sign_in(pilot, site, clock, page)
        assert checked == [True] * number, name
        assert typed not in kept, name
        assert TOTP.at(clock.now) not in kept, name
        assert not re.findall(r'(?:"(?:value|after)":"|d\d=|<p[^>]*>|\] "|= |: |\n)\d(?![\w.])', kept), name
        assert len(pilot.host.questions) == 1 + ("redirected" in name), name
        if name != "a header":
            assert "{{secret:otp}}" in json.dumps(pilot.host.questions[0].request.model_dump()), name


async def test_under_guarded_a_split_code_asks_once(make_pilot, site, clock, checked):
    pilot = slow_pilot(make_pilot, "guarded", clock)
    await sign_in(pilot, site, clock, PAGES["spread, and redirected"])
    assert checked == [True]
    assert [each.code for each in pilot.host.questions] == ["code_sign_in"]


async def test_a_code_that_cannot_be_replaced_goes_only_while_it_is_fresh(make_pilot, site, clock):
    pilot = slow_pilot(make_pilot, "strict", clock)
    await pilot("open " + serve(site, ONE_FIELD + button(f"post('/effect', {{ proof: btoa({DIGITS}) }})")), FILL)
    assert "expired" in await pilot.fails("click button", 3)
    assert not site.effects
    assert not pilot.host.of_type("write_answer")[0].sent
    pilot.host.answer = "approved"
    await pilot(FILL, "click button")
    assert len(site.effects) == 1


async def test_a_page_cannot_draw_more_codes_by_repeating_one(make_pilot, site, clock, checked):
    pilot = slow_pilot(make_pilot, "open", clock)
    await sign_in(pilot, site, clock, PAGES["an array"])
    clock.now += 60
    await pilot("click button")
    assert checked == [True, False]


async def test_digits_that_are_sent_one_by_one_stay_off_the_card(make_pilot, site, clock):
    pilot = slow_pilot(make_pilot, "strict", clock)
    pilot.host.answer = "approved"
    reports = "<script>oninput = ({ target }) => target.name == 'd0' && post('/effect', { key: target.value })</script>"
    await pilot("open " + serve(site, BOXES + reports), FILL)
    assert json.loads(site.effects[0].body) == {"key": TOTP.at(clock.now)[0]}
    assert pilot.host.questions[0].request.document == {"key": "••••••••"}
