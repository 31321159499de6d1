"""Where two people must agree, nothing that one person has allowed lets a change go."""

from dataclasses import replace

import pytest

from agentcore.live import governed_input
from agentcore.live.requests import Go, Key, Mouse, Text
from agentcore.security.gate.allowances.matching import Charge
from agentcore.security.gate.facts import ActionFacts, CallFacts, Consent
from agentcore.security.gate.permits import Permits, UnboundRule
from agentcore.security.gate.policy import decide, decide_action
from agentcore.security.gate.quorum import Backing, Quorum, Requirement, login_at, required_at
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.verdicts import Ask, Deny, Pass
from tests.agentcore.security.gate.test_policy_table import FIND, GET, POST, SHOP, permit
from tests.support.allowances import held
from tests.support.site import redirect
from tests.support.waiting import until

ONE, TWO, TWO_OTHERS = Quorum
BY_TWO = {"status": "approved", "backing": Backing(TWO, "Bob and Cat", ("Bob", "Cat"))}


def permissions(quorum):
    """Each way for a call to pass that people can agree to, by its reason code."""
    backing, yes = Backing(quorum), Consent("Ann", "1", Backing(quorum))
    bound = permit(FIND, POST).model_copy(update={"backing": backing})
    of_skill = Permits(unbound=(UnboundRule("1", Rule.covering(POST), of_skill=True, backing=backing),))
    risky_get = {"call": GET, "follows_risk": True}
    return [
        ("known_read", {"permits": Permits(reads=(bound,))}),
        ("rule", {"permits": Permits(rules=(bound,))}),
        ("rule", {"permits": Permits(unbound=(UnboundRule("1", Rule.covering(POST), backing=backing),))}),
        ("skill_rule", {"permits": of_skill}),
        ("read", risky_get | {"permits": of_skill, "in_ruled_step": True}),
        ("read", risky_get | {"is_redirect_of_allowed": True, "redirect_met": quorum}),
        ("allowance", {"allowance": Charge(replace(held(), backing=backing))}),
        ("approved_action", {"grant": yes}),
        ("redirect", {"redirect": yes}),
        ("redo", {"redo": yes}),
        ("sign_in", {"sign_in": yes}),
    ]


def facts(**given):
    return CallFacts(**{"policy": "guarded", "call": POST, "origin": SHOP, "cause": FIND} | given)


@pytest.mark.parametrize("given", Quorum)
@pytest.mark.parametrize("required", Quorum)
def test_a_permission_holds_only_with_as_many_people_behind_it_as_are_required(given, required):
    for code, permission in permissions(given):
        verdict = decide(facts(required=required, **permission))
        assert verdict.code == code if given >= required else isinstance(verdict, Ask), (code, verdict)


@pytest.mark.parametrize(
    ("code", "way"),
    [
        ("open_policy", {"policy": "open"}),
        ("write_origin", {"to_write_origin": True}),
        ("model_read", {"opinion": "read"}),
        ("operator", {"operator": "Ann"}),
        ("operator", {"operator": "Ann", "policy": "read-only"}),
    ],
)
def test_what_is_one_persons_choice_releases_nothing(code, way):
    assert decide(facts(**way)).code == code
    assert decide(facts(required=TWO, **way)) == Ask("write")


def test_reads_still_pass_and_no_policy_gets_looser():
    assert decide(facts(required=TWO, policy="open", call=GET)) == Pass("read")
    assert decide(facts(required=TWO, policy="read-only")) == Deny("read_only")
    assert decide(facts(required=TWO, policy="strict", grant=Consent("Ann", "1", Backing(TWO)))) == Ask("write")
    for verb in ("script", "export"):
        assert decide_action(ActionFacts("open", verb, required=TWO)) == Ask(verb)
    assert decide_action(ActionFacts("guarded", "enter", TWO, is_own_app=True, enters_card=True)) == Ask("card_field")


@pytest.mark.parametrize(
    ("site", "place", "governed"),
    [
        ("bank.example", "https://pay.bank.example.:8443/x", True),
        ("bank.example", "wss://bank.example/socket", True),
        ("bank.example", "https://bank.example@mybank.example/", False),
        ("pay.bank.example", "https://www.bank.example/", False),
        ("bank.example:8443", "https://bank.example/", False),
        ("127.0.0.1:8000", "http://localhost:8000/", True),
        ("localhost:8000", "http://[::1]:8000/", True),
        ("127.0.0.1:8000", "http://bank.localhost:8000/", True),
        ("localhost:8000", "http://localhost:8001/", False),
        ("pay.bank.example", login_at(".bank.example"), True),
        ("pay.bank.example", login_at("bank.example"), False),
        ("bank.example:8443", login_at("https://pay.bank.example"), True),
        ("bank.example", login_at(".mybank.example"), False),
        ("", "about:blank", True),
    ],
)
def test_what_a_requirement_covers(site, place, governed):
    assert bool(required_at([place], [Requirement(site, TWO)])) == governed


def require(pilot, site):
    pilot.session.gate_state.requirements = [Requirement(site.url.removeprefix("http://"), TWO)]


async def test_it_goes_by_where_a_request_ends_and_a_yes_from_before_it_was_set_is_void(pilot, site, make_site):
    bank, host = make_site(), pilot.host
    site.pages["/hop"] = redirect(f"{bank.url}/effect", 307)
    await pilot(f"open {bank.page('<script>document.cookie = `login=1`</script>')}")
    await pilot(f"open {site.page('<form method=post action=/hop><button>Next</button></form>')}")
    require(pilot, bank)
    await pilot.fails("click button", 3)
    assert ([each.path for each in site.writes], bank.effects) == (["/hop"], [])
    assert [each.quorum for each in host.questions] == [TWO]

    await pilot.fails("cookies", 3)
    answers = ["approved", BY_TWO]
    host.answer = lambda question: answers.pop(0)
    await pilot(f"open {site.url}/page", "click button")
    assert (len(bank.effects), host.voided, host.spent) == (1, ["3"], ["4"])


async def test_a_proxy_of_ones_own_and_a_stand_in_answer_do_not_reach_the_site(pilot, site, make_site):
    require(pilot, site)
    url, proxy = site.page("Hello"), make_site()
    await pilot("network route **/page --body {}")
    assert "may not stand in" in await pilot.fails(f"open {url}", 3)
    await pilot("network unroute")
    assert "proxy of one's own" in await pilot.fails(f"--proxy {proxy.url} open {url}", 3)
    assert not site.requests
    assert not proxy.requests


async def test_changes_by_hand_wait_for_two_people_also_after_coming_from_another_site(pilot, site):
    url = site.page(
        "<a href=/effect/7 style='display:block;height:90px'>Delete</a>"
        "<form method=post action=/effect><input name=sum aria-label=Sum style='height:90px'></form>"
    )
    require(pilot, site)
    host, session = pilot.host, pilot.session
    await session.live_view.hand_to("Ann")
    send, tab = session.live_view.takeover.send, (await session.browser.open()).current

    async def settled(cards):
        await until(lambda: len(host.questions) == cards and not tab.network.holding and not tab.caption.loading)

    async def click(y):
        for event in ("down", "up"):
            await send(Mouse(type="mouse", event=event, x=30, y=y))

    await send(Go(type="go", url=f"{site.url}/effect/delete"))
    await settled(1)
    await send(Go(type="go", url=url))
    await tab.page.wait_for_url(url)
    await click(40)
    await settled(2)
    assert not site.effects

    host.answer = BY_TWO
    await click(140)
    for key in ("5", "Enter"):
        await send(Key(type="key", key=key))
    await until(lambda: site.effects)
    assert [(each.method, each.body) for each in site.effects] == [("POST", b"sum=5")]
    assert [each.quorum for each in host.questions] == [TWO] * 3
    assert [(each.code, each.agreed_by) for each in host.of_type("write")] == [("approved", ["Bob", "Cat"])]
    await session.live_view.hand_back()


async def test_what_was_typed_by_hand_is_shown_whole_when_the_agent_sends_it(guarded, site):
    url = site.page("<form method=post action=/effect><input name=payee autofocus value=A><button>Next</button></form>")
    require(guarded, site)
    line = held(url=f"{site.url}/effect", fields={"payee": {"unchanged": True}})
    guarded.host.lines = [replace(line, backing=Backing(TWO))]
    await guarded(f"open {url}", "focus input")
    await guarded.session.live_view.hand_to("Ann")
    await guarded.session.live_view.takeover.send(Text(type="text", text="B"))
    await guarded.session.live_view.hand_back()
    await guarded.fails("click button", 3)
    (question,) = guarded.host.questions
    assert (question.changes, question.outside.code, site.effects) == ([], "by_hand", [])
    assert "B" in question.request.fields[0].value


async def test_a_rule_for_one_page_lapses_with_a_vote(guarded, site):
    require(guarded, site)
    host = guarded.host
    host.answer, host.backing = BY_TWO | {"scope": "page"}, BY_TWO["backing"]
    url = site.page("<button onclick=\"fetch('/effect', {method: 'POST'})\">Next</button>")
    await guarded(f"open {url}", "click button", "click button")
    host.answer, host.backing = "denied", Backing()
    await guarded.fails("click button", 3)
    assert (len(host.questions), len(site.effects)) == (2, 2)


@pytest.fixture(autouse=True)
def _patient_reading(monkeypatch):
    """On a saturated machine, a control that is read late would count as unknown."""
    monkeypatch.setattr(governed_input, "_READ_SECONDS", 60)


async def type_by_hand(session, *keys):
    for key in keys:
        await session.live_view.takeover.send(Key(type="key", key=key))


@pytest.mark.parametrize(("keys", "cards"), [([], 1), (["Tab", "9", "Shift+Tab"], 2)])
async def test_a_sign_in_by_hand_asks_once_unless_more_than_its_code_is_typed(guarded, site, keys, cards):
    url = site.page("<form method=post action=/login><input name=pw type=password></form>")
    fields = "<input name=c autocomplete=one-time-code><input name=sum>"
    site.page(f"<form method=post action=/effect>{fields}<button>Confirm</button></form>", "/login")
    require(guarded, site)
    guarded.host.answer, session = BY_TWO, guarded.session
    await guarded(f"open {url}", "focus input")
    await session.live_view.hand_to("Ann")
    await type_by_hand(session, *"hunter2", "Enter")
    page = session.browser.tabs.current.page
    await page.wait_for_url("**/login")
    await page.focus("[name=c]")
    await type_by_hand(session, *keys, *"123456", "Enter")
    await until(lambda: site.effects)
    assert len(guarded.host.questions) == cards
    await session.live_view.hand_back()


async def test_a_page_that_sends_on_loading_what_was_typed_by_hand_asks(guarded, site):
    site.page("<script>fetch('/effect', {method: 'POST', body: location.search})</script>", "/next")
    require(guarded, site)
    await guarded(f"open {site.page('<form action=/next><input name=sum></form>')}", "focus input")
    await guarded.session.live_view.hand_to("Ann")
    await type_by_hand(guarded.session, *"9912", "Enter")
    await until(lambda: guarded.host.questions or site.effects)
    assert not site.effects
    await guarded.session.live_view.hand_back()
