import asyncio

import pytest

from agentcore.browser.capture.pictures import screenshot
from agentcore.config import Config
from agentcore.live.requests import Fit, Go, Key, Mouse, Text
from agentcore.live.sizing import Sizing
from tests.agentcore.security.pages import FORM, serve
from tests.support.pilot import act
from tests.support.waiting import until

PASSWORD = "hand-Typed-9042"


@pytest.mark.parametrize("policy", ["guarded", "read-only"])
async def test_an_operators_write_is_recorded_and_not_gated(make_pilot, site, policy):
    pilot = make_pilot(policy)
    session = pilot.session
    url = serve(site, FORM.replace("<button", "<button style=position:fixed;inset:0"), {"/effect": FORM})
    await pilot(f"open {url}")
    await session.live_view.hand_to("Ann")
    for event in ("down", "up"):
        await session.live_view.takeover.send(Mouse(type="mouse", event=event, x=20, y=20))
    await until(lambda: session.browser.tabs.current.url.endswith("/effect"))
    await session.browser.tabs.current.page.wait_for_load_state()
    await session.live_view.hand_back()
    assert pilot.host.of_type("step")[-1].picture
    assert not pilot.host.questions
    assert pilot.host.of_type("write")[0].released_by == "Ann, holding the controls"
    assert pilot.host.of_type("step")[-1].result == "By hand: clicked the page."

    await pilot("wait --url effect", "wait input")
    await pilot.fails("click button", 3)
    assert len(site.effects) == 1


@pytest.mark.parametrize("pasted", [False, True])
async def test_a_password_typed_by_hand_is_never_recorded(guarded, site, pasted):
    session = guarded.session
    echo = "<script>document.write('You sent '+location.search)</script>"
    url = serve(site, "<form action=/in><input id=pw name=pw type=password></form>", {"/in": echo})
    await session.live_view.hand_to("Ann")
    await session.live_view.takeover.send(Go(type="go", url=url))
    await session.browser.tabs.current.page.focus("#pw")
    typing = [*PASSWORD, "x", "Backspace"]
    keys = [Text(type="text", text=PASSWORD)] if pasted else [Key(type="key", key=key) for key in typing]
    for given in [*keys, Key(type="key", key="Enter")]:
        await session.live_view.takeover.send(given)
    await until(lambda: PASSWORD in session.browser.tabs.current.url)
    await session.live_view.hand_back()
    await guarded("wait --text 'You sent'")
    await guarded.task("Go on.", act("network_log"), act("done", output="."))
    kept = "".join([*(each.model_dump_json() for each in guarded.host.events), guarded.host.prompts[-1].user])
    assert "You sent ?pw={{secret:typed-by-operator}}" in kept
    assert PASSWORD[:6] not in kept


async def test_a_picture_that_is_being_taken_does_not_undo_the_end_of_a_zoom(pilot, visit):
    await visit("<p>Hi")
    tab, sizing = pilot.session.browser.tabs.current, Sizing(Config())
    sizing.wanted = Fit(type="fit", zoom=1.25)
    await sizing.apply(tab)
    await asyncio.gather(screenshot(tab, {}), sizing.restore())
    await until(lambda: tab.page.evaluate("innerWidth === 1280 && devicePixelRatio === 1"), 10)


async def test_a_picture_that_never_comes_does_not_keep_the_zoom(pilot, visit, monkeypatch):
    await visit("<p>Hi")
    monkeypatch.setattr("agentcore.browser.capture.pictures._CAPTURE_SECONDS", 0.01)
    tab, sizing = pilot.session.browser.tabs.current, Sizing(Config())
    sizing.wanted = Fit(type="fit", zoom=1.25)
    await sizing.apply(tab)
    with monkeypatch.context() as patch:
        patch.setattr("agentcore.browser.capture.pictures.send_after_commit", lambda *_: asyncio.Event().wait())
        tab.in_background(screenshot(tab, {}))
        await asyncio.sleep(0)
    assert tab.captures
    await sizing.restore()
    await until(lambda: tab.page.evaluate("innerWidth === 1280 && devicePixelRatio === 1"))


async def test_card_details_typed_by_hand_leave_no_picture(pilot, visit):
    await visit("<input autocomplete=cc-number>")
    await pilot("focus input")
    await pilot.session.live_view.hand_to("Ann")
    await pilot.session.live_view.takeover.send(Text(type="text", text="4242424242424242"))
    await pilot.session.live_view.hand_back()
    assert not pilot.host.of_type("step")[-1].picture
    assert await pilot.session.gate_state.screenshots.secret_boxes(pilot.session.browser.tabs.current)


async def test_the_agent_is_not_told_that_it_did_what_the_operator_did(pilot, site):
    site.page("<p>Theirs", "/theirs")
    url, view = site.page("<a style=position:fixed;inset:0 target=_blank href=/theirs>Go</a>"), pilot.session.live_view
    await pilot.task("Look.", act("navigate", url=url), act("done", output="."))
    await view.hand_to("Ann")
    for event in ("down", "up"):
        await view.takeover.send(Mouse(type="mouse", event=event, x=20, y=20))
    await until(lambda: len(pilot.session.browser.tabs.all) == 2)
    await view.hand_back()
    await pilot.task("Go on.", act("get_tabs"), act("done", output="."))
    hand_back, listing, _ = pilot.host.of_type("step")[-3:]
    assert hand_back.result == "By hand: clicked the page, opened a tab."
    assert "Ann had the controls, and left tab 1 as the current one." in pilot.host.prompts[-2].user
    assert "opened" not in listing.result


async def test_what_the_operator_changed_is_not_the_effect_of_the_last_action(pilot, site):
    view, wait = pilot.session.live_view, act("done", output=".")

    async def take_over(event):
        if event.type == "step" and event.step == 1:
            await view.hand_to("Ann")

    pilot.session.log.listeners.append(take_over)
    await pilot.start("Look.", act("navigate", url=site.page("<p>Mine")), wait)
    await until(lambda: view.takeover)
    await view.hand_back()
    await pilot.finished()
    assert "your last action changed" not in pilot.host.prompts[-1].user
