"""What becomes of a question while it waits."""

import asyncio
import logging
from time import monotonic

import pytest

from agentcore.errors import Superseded
from tests.agentcore.security.pages import FORM, POST, button, serve
from tests.agentcore.security.ways import BEACON, KEEPALIVE
from tests.support.pilot import act
from tests.support.site import Answer
from tests.support.waiting import until

EVERY_KIND = FORM.replace("<button>", f'<button onclick="{POST};{BEACON};{KEEPALIVE}">')


async def pending(pilot, command):
    pilot.host.answer, asked = None, len(pilot.host.questions)
    running = asyncio.create_task(pilot.run(command, 60))
    await until(lambda: len(pilot.host.questions) > asked)
    return running


def page_of(pilot):
    return pilot.session.browser.tabs.current.page


async def nothing_arrived(pilot, site):
    """A later request that does arrive stands in for waiting."""
    await pilot(f"open {site.url}/after")
    return not site.effects


@pytest.mark.parametrize(
    ("change", "void"),
    [
        ("card.ariaLabel='Other card'", True),
        ("amount.value='900'", True),
        ("card.form.action='/effect/other'", True),
        ("card.remove()", True),
        ("card.style.margin='100px'", False),
    ],
)
async def test_a_yes_before_an_action_is_void_if_the_target_changed(guarded, site, change, void):
    form = "<form method=post action=/effect><input id=amount name=a value=9><input id=card autocomplete=cc-number>"
    await guarded("open " + serve(site, form))
    click = await pending(guarded, "fill #card 4111111111111111")
    await page_of(guarded).evaluate(change)
    guarded.host.decisions.put_nowait("approved")
    assert (await click).exit_code == (3 if void else 0)
    assert (guarded.host.voided, guarded.host.spent) == ((["1"], []) if void else ([], ["1"]))


async def test_no_redo_is_advised_if_the_rest_of_the_action_went(guarded, site):
    send = "c=new AbortController();post('/draft',{a:1},{signal:c.signal});post('/effect',{b:2})"
    await guarded("open " + serve(site, button(send)))
    click = await pending(guarded, "click button")
    async with page_of(guarded).expect_event("requestfailed"):
        await page_of(guarded).evaluate("c.abort()")
    guarded.host.answer = "approved"
    guarded.host.decisions.put_nowait("approved")
    told = (await click).stdout + await guarded("snapshot")
    assert "/draft was not sent" in told
    assert "Repeat the action" not in told


@pytest.mark.parametrize("policy", ["guarded", "strict"])
async def test_an_approval_covers_one_redo_after_the_page_gave_up(make_pilot, site, policy):
    pilot = make_pilot(policy)
    send = "c=new AbortController();post('/effect',{plan,csrf:Math.random(),sent:Date.now()},{signal:c.signal})"
    await pilot("open " + serve(site, "<script>plan='gold'</script>" + button(send)))
    click = await pending(pilot, "click button")
    async with page_of(pilot).expect_event("requestfailed"):
        await page_of(pilot).evaluate("c.abort()")
    pilot.host.decisions.put_nowait("approved")
    assert "covers one redo" in (await click).stdout + await pilot("snapshot")
    assert not site.effects

    pilot.host.answer = "denied"
    await page_of(pilot).evaluate("plan='platinum'")
    await pilot.fails("click button", 3)
    await page_of(pilot).evaluate("plan='gold'")
    await pilot("click button")
    await pilot.fails("click button", 3)
    assert len(site.effects) == 1


async def test_expiry_denies_and_parks_the_run(guarded, site):
    guarded.host.answer = "expired"
    await guarded("open " + serve(site, FORM))
    await guarded.start("Send it.", act("click", ref="Next"), act("done", output="."))
    await until(lambda: guarded.host.of_type("state")[-1].state == "paused")
    assert "expired" in guarded.host.of_type("state")[-1].reason
    assert len(guarded.host.prompts) == 1
    await guarded.session.resume()
    assert (await guarded.finished()).state == "completed"
    assert not site.effects


async def test_a_denial_gives_its_note_to_the_model(guarded, site):
    guarded.host.answer = {"status": "denied", "note": "Use the other account."}
    await guarded("open " + serve(site, FORM))
    await guarded.task("Send it.", act("click", ref="Next"), act("done", output="."))
    assert "User, on denying that: Use the other account." in guarded.host.prompts[-1].user


@pytest.mark.parametrize("ending", ["stop", "close_browser", "hand_to"])
async def test_ending_the_run_denies_what_is_held(guarded, site, ending):
    guarded.host.answer = None
    await guarded("open " + serve(site, EVERY_KIND))
    await guarded.start("Send it.", act("click", ref="Next"), act("done", output="."), act("done", output="."))
    await until(lambda: guarded.host.questions and guarded.session.browser.tabs.network.holding == 4)
    await getattr(guarded.session.live_view if ending == "hand_to" else guarded.session, ending)("Operator")
    await guarded.session.live_view.hand_back()
    assert guarded.host.withdrawn == guarded.host.questions
    assert await nothing_arrived(guarded, site)


async def test_shutdown_denies_what_is_held(make_pilot, guarded, site):
    guarded.host.answer = None
    await guarded("open " + serve(site, f"{EVERY_KIND}<script>onpagehide=()=>{BEACON}</script>"))
    await guarded.start("Send it.", act("click", ref="Next"))
    await until(lambda: guarded.host.questions)
    await guarded.session.close()
    assert guarded.host.withdrawn == guarded.host.questions
    assert await nothing_arrived(make_pilot(), site)


@pytest.mark.parametrize("html", [FORM, button(POST, "Pay")])
async def test_a_commands_timeout_withdraws_its_question(make_pilot, site, html):
    for seconds in (2, 10, 50):  # on a busy machine the time can run out before the question opens
        guarded = make_pilot("guarded")
        guarded.host.answer = None
        await guarded("open " + serve(site, html))
        result = await guarded.run("click button", seconds)
        if guarded.host.questions:
            break
    assert result.exit_code == -1
    assert f"Timed out after {seconds} seconds. The approval was withdrawn" in result.stderr
    assert guarded.host.withdrawn == guarded.host.questions
    assert await nothing_arrived(guarded, site)


@pytest.mark.parametrize(
    ("command", "broken"),
    [
        *(
            (command, name)
            for command in ("click button", f'eval "{POST}"')
            for name in ("ask", "spend", "store_picture")
        ),
        *(("click button", name) for name in ("security_model", "permits")),
    ],
)
async def test_an_error_in_the_gate_denies(guarded, site, caplog, command, broken):
    async def fail(*_):
        raise RuntimeError("the database is gone")

    guarded.host.answer = "approved"
    await guarded("open " + serve(site, FORM))
    setattr(guarded.host, broken, fail)
    assert (await guarded.run(command)).exit_code
    await until(lambda: any(record.levelno == logging.ERROR for record in caplog.records))
    assert "the database is gone" in caplog.text
    assert await nothing_arrived(guarded, site)
    caplog.clear()


async def test_the_wait_for_a_decision_is_not_the_browsers_time(guarded, site):
    guarded.host.answer = None
    await guarded("open " + serve(site, FORM))
    clicking = asyncio.create_task(guarded.run("click button"))
    await until(lambda: guarded.host.questions)
    guarded.host.decisions.put_nowait("approved")
    whole, waited = (await clicking).duration_ms, guarded.session.controls.clock.seconds
    assert waited
    assert guarded.host.of_type("step")[-1].browser_ms <= whole - round(waited * 1000)


async def test_nor_is_a_wait_that_a_stop_ends(guarded, site):
    guarded.host.answer = None
    await guarded("open " + serve(site, FORM))
    started = monotonic()
    await guarded.start("Send it.", act("click", ref="Next"))
    await until(lambda: guarded.session.controls.clock.seconds > 1)
    await guarded.session.stop("Ann")
    step = guarded.host.of_type("step")[-1]
    assert (step.cut_short, step.browser_ms <= (monotonic() - started - 1) * 1000) == (True, True)


async def test_a_write_leaves_only_once_its_release_is_on_record(guarded, site):
    async def record(event):
        if event.type == "write":
            raise Superseded

    guarded.host.answer, guarded.host.record = "approved", record
    await guarded("open " + serve(site, FORM))
    await guarded.run("click button")
    assert guarded.host.spent
    assert await nothing_arrived(guarded, site)


@pytest.mark.parametrize("status", [200, 303, 500])
async def test_the_sites_answer_to_a_write_is_recorded(pilot, site, status):
    site.pages["/effect"] = Answer("Thanks", status, {"Location": "/after"})
    await pilot(f"open {site.page('<form method=post action=/effect><button>Next</button></form>')}", "click button")
    (write,), (answer,) = pilot.host.of_type("write"), pilot.host.of_type("write_answer")
    assert (answer.write_id, answer.status, answer.sent) == (write.write_id, status, True)
    assert len(site.effects) == 1
