from types import SimpleNamespace

import pyotp
import pytest

from agentcore.security.secrets import Secret
from tests.agentcore.security.pages import button, serve
from tests.support.site import redirect

SEED = "JBSWY3DPEHPK3PXP"
NAME = "<input name=user autocomplete=username aria-label=Name>"
PASSWORD = "<input name=pw type=password aria-label=Password>"
CODE = "<input name=otp autocomplete=one-time-code aria-label=Code>"
FILL_NAME, FILL_PASSWORD, FILL_CODE = "fill {Name} ann", "fill {Password} {{secret:pw}}", "fill {Code} {{secret:otp}}"


def form(action, fields, label="Continue"):
    return f"<form method=post action={action}>{fields}<button>{label}</button></form>"


@pytest.fixture
def pilot(guarded):
    hosts = ["127.0.0.1"]
    guarded.host.stored_secrets = [Secret("pw", "plum-Orbit-7731", hosts), Secret("otp", SEED, hosts, "totp")]
    guarded.host.answer = "approved"
    return guarded


@pytest.mark.parametrize("label", ["Continue", "Confirm"])
async def test_name_password_code_redirects_and_tokens_ask_once(pilot, site, label):
    hand_over = form("$OTHER/callback", "<input type=hidden name=SAMLResponse value=abc>")
    refresh = "post('$SITE/oauth/token','grant_type=refresh_token&refresh_token=r')"
    pages = {
        "/name": form("/password", PASSWORD, label),
        "/password": redirect("/checked", 307),
        "/checked": form("/code", CODE, label),
        "/code": hand_over + "<script>document.forms[0].submit()</script>",
        "/callback": redirect("/home"),
        "/home": button(refresh, "Inbox") + button("post('/effect','a=1')"),
    }
    await pilot("open " + serve(site, form("/name", NAME, label), pages))
    for fill in (FILL_NAME, FILL_PASSWORD, FILL_CODE):
        await pilot(fill, "click button")
    await pilot("wait --text Inbox", "click {Inbox}")
    paths = [each.path for each in site.writes]
    assert paths == ["/name", "/password", "/checked", "/code", "/callback", "/oauth/token"]
    assert len(pilot.host.questions) == 1

    pilot.host.answer = "denied"
    await pilot.fails("click {Next}", 3)
    assert not site.effects


async def test_the_code_is_made_after_the_decision(pilot, site, monkeypatch):
    clock = SimpleNamespace(now=0)
    code_at = {0: "111111", 600: "222222"}
    monkeypatch.setattr(pyotp.TOTP, "now", lambda _: code_at[clock.now])
    pilot.host.answer = lambda _: setattr(clock, "now", 600) or "approved"
    await pilot("open " + serve(site, form("/in", NAME + PASSWORD + CODE)), FILL_NAME, FILL_PASSWORD, FILL_CODE)
    await pilot("click button")
    assert site.writes[0].body.decode().endswith(f"otp={code_at[600]}")
    assert len(pilot.host.questions) == 1


async def test_a_second_attempt_asks_again(pilot, site):
    await pilot("open " + serve(site, form("/page", NAME + PASSWORD)))
    await pilot(*[FILL_NAME, FILL_PASSWORD, "click button"] * 2)
    assert ["signs in" in question.reason for question in pilot.host.questions] == [True, True]


async def test_a_code_that_confirms_something_else_is_no_second_factor(pilot, site):
    pages = {"/in": "<a href=/payee>Payees</a>", "/payee": form("/effect", CODE)}
    await pilot("open " + serve(site, form("/in", NAME + PASSWORD), pages), FILL_NAME, FILL_PASSWORD, "click button")
    pilot.host.answer = "denied"
    await pilot("click a", "fill {Code} 123456")
    await pilot.fails("click button", 3)
    assert not site.effects


async def test_a_sign_in_does_not_cover_a_change_of_password(pilot, site):
    pages = {"/in": form("/effect", PASSWORD + PASSWORD.replace("Password", "Again"))}
    await pilot("open " + serve(site, form("/in", NAME), pages), FILL_NAME, "click button")
    pilot.host.answer = "denied"
    await pilot("fill {Password} new-one", "fill {Again} new-one")
    await pilot.fails("click button", 3)
    assert not site.effects


async def test_a_token_goes_unasked_to_an_issuer_only(guarded, site):
    script = "post('$OTHER/oauth/token','grant_type=refresh_token&refresh_token=r')"
    await guarded("open " + serve(site, button(script)))
    await guarded.fails("click button", 3)
    assert len(guarded.host.questions) == 1
    assert not site.writes
