"""A click goes first, and what it sends is held and shown."""

import asyncio
import socket
import threading

import pytest

from agentcore.browser.chromium.finder import installed_browser
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.config import Config
from tests.agentcore.security.pages import FORM, NOTE, POST, READ, button, changes_on, messages, serve, shown
from tests.agentcore.security.ways import READY, SOCKET
from tests.support.site import redirect
from tests.support.waiting import until

DRAFT_THEN_TRANSFER = button("post('/draft','a=1').then(()=>post('/effect','sum=9000'))", "Place order")


async def test_a_yes_covers_its_card_and_a_later_no_says_what_was_sent(guarded, site):
    guarded.host.answer = lambda question: "approved" if "draft" in question.request.url else "denied"
    await guarded("open " + serve(site, DRAFT_THEN_TRANSFER))
    refusal = await guarded.fails("click button", 3)
    assert [shown(each.request.fields) for each in guarded.host.questions] == [{"a": "1"}, {"sum": "9000"}]
    assert [each.action.control.name for each in guarded.host.questions] == ["Place order"] * 2
    assert [each.path for each in site.writes] == ["/draft"]
    assert ("Nothing was sent" in refusal, f"it had sent POST {site.url}/draft" in refusal) == (False, True)


async def test_a_yes_can_cover_the_rest_of_its_action_and_no_other(guarded, site):
    guarded.host.answer = {"status": "approved", "scope": "action"}
    await guarded("open " + serve(site, DRAFT_THEN_TRANSFER + button(POST)), "click {Place order}")
    assert [(each.code, each.approval_id) for each in guarded.host.of_type("write")] == [
        ("approved", "1"),
        ("approved_action", "1"),
    ]
    guarded.host.answer = "denied"
    await guarded.fails("click {Next}", 3)
    assert len(site.writes) == 2


@pytest.mark.parametrize(("count", "answer", "arrive"), [(5, "approved", 5), (5, "denied", 0), (200, "approved", 0)])
async def test_calls_that_come_together_go_together_or_not_at_all(guarded, site, count, answer, arrive):
    guarded.host.answer = answer
    await guarded("open " + serve(site, button(f"for(n=0;n<{count};n++)post('/effect',{{n}})")))
    result = await guarded.run("click button")
    assert (len(site.effects), result.exit_code) == (arrive, 0 if arrive else 3)
    assert [len(each.requests) for each in guarded.host.questions] == ([] if count > 100 else [5])
    assert ("None of them was sent" in result.stderr) == (count > 100)


async def test_a_risky_control_that_sends_nothing_asks_nothing_until_its_dialog_does(guarded, site):
    html = button("ask.showModal()", "Delete") + "<dialog id=ask><a href=/effect>Do it</a></dialog>"
    site.pages["/effect"] = redirect("/page?done&csrf=a")
    await guarded("open " + serve(site, html), "click button")
    assert not guarded.host.questions
    guarded.host.answer = "approved"
    await guarded("click a")
    [question] = guarded.host.questions
    assert (question.request.url, 'says "Delete"' in question.reason) == (f"{site.url}/effect", True)


@pytest.mark.parametrize("commands", [("click #restore", "dialog accept"), ("open $SITE/effect?_wpnonce=a1",)], ids=str)
async def test_read_only_denies_a_get_after_a_confirm_or_with_a_token(make_pilot, site, commands):
    pilot = make_pilot("read-only")
    url = serve(site, "<a id=restore href=/effect onclick=\"return confirm('This version?')\">Go</a>")
    await pilot(f"open {url}", *commands[:-1])
    assert "read-only" in await pilot.fails(commands[-1].replace("$SITE", site.url), 3)
    assert (site.effects, [each.code for each in pilot.host.of_type("verdict")]) == ([], ["read_only"])


async def test_a_preview_that_waits_behind_a_save_asks_nothing(guarded, site):
    guarded.host.answer = None
    preview = "<script>note.oninput=()=>setTimeout(post,1500,'/preview',{a:note.value})</script>"
    await guarded("open " + serve(site, FORM + preview), "fill #note hello")
    saving = asyncio.create_task(guarded.run("click button"))
    await until(lambda: guarded.host.questions and guarded.session.browser.tabs.network.holding == 2)
    guarded.host.decisions.put_nowait("approved")
    if "preview" in guarded.host.questions[0].request.url:  # on a slow machine it comes first
        guarded.host.decisions.put_nowait("approved")
    assert (await saving).exit_code == 0
    assert (guarded.host.questions[-1].action.control.name, len(site.effects)) == ("Next", 1)


EDITING = """<form method=post action=/effect><label>Limit <input id=limit name=limit value=100></label>
<input type=hidden name=fee value=250><label>Phone <input id=phone name=phone value=555></label>
<label>City <input id=city name=city value=Oslo></label><label>Word <input id=word type=password name=w></label>
<label>Day <input id=day name=day></label>
<a id=today href=# onclick="day.value='Monday';day.focus();return false">Today</a>
<fieldset><legend>Speed</legend><label><input type=radio name=s checked>Slow</label>
<label><input type=radio name=s id=fast>Fast</label></fieldset>
<iframe srcdoc="<p contenteditable aria-label=Story>Old"></iframe>
<label>Plan <select id=plan name=plan onchange=form.submit()><option>Free<option>Gold</select></label></form>"""


async def test_a_held_form_lists_what_was_edited_and_nothing_else(guarded, site):
    await guarded(
        "open " + serve(site, EDITING), "fill #limit 9", "fill #limit 250", "fill #phone ''", "fill #city Rome"
    )
    await guarded("fill #city Oslo", "fill #word sesame", "click #today", "click #fast", "fill {Story} New")
    await guarded.fails("select #plan Gold", 3)
    assert changes_on(guarded.host.questions[0]) == {
        "Limit": ("100", "250"),
        "Phone": ("555", ""),
        "Word": ("", "••••••••"),
        "Day": ("", "Monday"),
        "Speed": ("Slow", "Fast"),
        "Story": ("Old", "New"),
        "Plan": ("Free", "Gold"),
    }


async def test_changes_start_anew_after_a_write_and_outlast_a_field_that_is_emptied(guarded, site):
    guarded.host.answer = "approved"
    title = "<input id=t aria-label=Title value=a>"
    await guarded(
        "open " + serve(site, NOTE + title + button("v=note.value;note.value='';post('/effect',{v,t:t.value})"))
    )
    await guarded(
        "fill #note one", "fill #t b", "click button", "fill #note two", "click button", "fill #t c", "click button"
    )
    assert list(map(changes_on, guarded.host.questions)) == [
        {"Note": ("", "one"), "Title": ("a", "b")},
        {"Note": ("", "two")},
        {"Title": ("b", "c")},
    ]


async def held_message(pilot, site, script):
    pilot.host.answer = None
    await pilot("open " + serve(site, SOCKET + button(script)), "wait --text Ready")
    clicking = asyncio.create_task(pilot.run("click button"))
    await until(lambda: pilot.host.questions)
    return clicking


async def test_a_keepalive_overtakes_a_held_message_and_the_rest_keep_their_order(guarded, site):
    clicking = await held_message(guarded, site, "for(m of ['first','ping','second'])ws.send(m);ws.close()")
    assert await until(lambda: messages(site)) == ["ping"]
    guarded.host.decisions.put_nowait("approved")
    await clicking
    await until(lambda: messages(site) == ["ping", "first", "second"])


async def test_a_message_whose_socket_has_closed_is_on_record_as_not_sent(guarded, site):
    close = threading.Event()
    site.on_message = lambda _: close.wait(60) and None
    clicking = await held_message(
        guarded, site, "ws.send('gold');ws.send('ping');ws.onclose=()=>document.title='Closed'"
    )
    close.set()
    await until(lambda: guarded.session.browser.tabs.current.page.evaluate("document.title == 'Closed'"))
    guarded.host.decisions.put_nowait("approved")
    assert "was not sent" in (await clicking).stdout
    assert ([each.sent for each in guarded.host.of_type("write_answer")], messages(site)) == ([False], ["ping"])


async def test_open_and_a_click_wait_for_a_sockets_answer(guarded, site):
    def slowly(message):
        site.release.wait(1.2)
        return [f"Answer to {message.decode()}"]

    site.on_message, guarded.host.answer = slowly, READ
    drawn = "<p id=out></p><script>ws.onopen=()=>ws.send('hello');ws.onmessage=({data})=>out.textContent=data</script>"
    assert (
        await guarded("open " + serve(site, SOCKET + drawn + button("ws.send('more')")), "get text #out")
        == "Answer to hello"
    )
    assert await guarded("click button", "get text #out") == "Answer to more"


@pytest.mark.parametrize("kind", ["Worker", "SharedWorker"])
@pytest.mark.parametrize("has_socket", [True, False])
async def test_a_risky_control_asks_first_only_if_a_worker_has_a_socket(guarded, site, kind, has_socket):
    connect = "ws=new WebSocket('ws://'+location.host+'/socket');ws.onopen=tell" if has_socket else "tell()"
    files = {"/w.js": f"tell=()=>new BroadcastChannel('c').postMessage(1);{connect}"}
    start = f"<script>(c=new BroadcastChannel('c')).onmessage=()=>{READY};w=new {kind}('/w.js')</script>"
    await guarded("open " + serve(site, button(POST, "Delete") + start, files), "wait --text Ready")
    await guarded.fails("click button", 3)
    assert [(each.code, each.request is None) for each in guarded.host.questions] == [
        ("worker_socket", True) if has_socket else ("write", False)
    ]


PAST_THE_GATE = """<script>(async () => {
  const source = 'postMessage([typeof WebSocketStream, typeof BackgroundFetchManager])';
  const worker = new Worker(URL.createObjectURL(new Blob([source])));
  const inWorker = await new Promise((done) => worker.onmessage = ({data}) => done(data));
  const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.1:$PORT'}]});
  let sending = 'sent';
  try { peer.createDataChannel('a').send('a') } catch (error) { sending = error.message }
  await peer.setLocalDescription();
  await new Promise((done) => { peer.onicegatheringstatechange = () => peer.iceGatheringState == 'complete' && done();
    setTimeout(done, 3000) });
  document.body.append('Found ', [...inWorker, typeof WebSocketStream, typeof BackgroundFetchManager, sending]);
})()</script>"""


async def test_what_would_send_past_the_gate_is_switched_off_in_the_full_browser(make_pilot, site):
    browsers = BrowserPool(Config(browser_path=installed_browser()))
    pilot = make_pilot("open", browsers=browsers)
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)
        try:
            url = serve(site, PAST_THE_GATE.replace("$PORT", str(stun.getsockname()[1])))
            found = await pilot(f"open {url}", "wait --text Found", "get text body")
        finally:
            await pilot.session.close()
            await browsers.close()
        with pytest.raises(BlockingIOError):
            stun.recv(100)
    assert found.startswith("Found undefined,undefined,undefined,undefined,Data channels are switched off")


async def test_a_no_to_a_risky_clicks_post_also_stops_its_get(guarded, site):
    await guarded("open " + serve(site, button("post('/log','a=1').finally(()=>location='/effect')", "Delete")))
    await guarded.fails("click button", 3)
    await guarded(f"open {site.url}/after")
    assert (site.effects, len(guarded.host.questions)) == ([], 1)


async def test_the_address_of_a_held_get_stays_held(guarded, site):
    site.page(SOCKET + button("ws.send('gold')"), "/effect")
    await guarded("open " + serve(site, button("location='/effect'", "Pay")))
    await guarded.fails("click button", 3)
    await guarded.fails(f"open {site.url}/effect", 3)
    guarded.host.answer = "approved"
    await guarded("click button", "wait --text Ready")
    guarded.host.answer = "denied"
    await guarded.fails("reload", 3)
    assert "the tab is empty now" in await guarded.fails("click button", 3)
    assert len(site.effects) == 1


async def test_a_get_that_an_earlier_click_made_is_no_poll(guarded, site):
    await guarded("open " + serve(site, button("fetch('/effect');textContent='Unpublish'", "Show")), "click button")
    await guarded.fails("click button", 3)
    assert len(site.effects) == 1


async def test_a_call_that_a_rule_covers_does_not_go_without_the_one_beside_it(guarded, site):
    guarded.host.answer = {"status": "approved", "scope": "session"}
    await guarded("open " + serve(site, button("post('/debit');window.both&&post('/credit');both=1")), "click button")
    guarded.host.answer = "denied"
    await guarded.fails("click button", 3)
    assert ([each.path for each in site.writes], len(guarded.host.questions[-1].requests)) == (["/debit"], 2)


async def test_a_lone_digit_is_a_keepalive_only_if_no_click_sent_it(guarded, site):
    site.on_message = lambda message: ["2"] * (message == b"hello")
    pong = "<script>ws.addEventListener('open',()=>ws.send('hello'));ws.onmessage=()=>ws.send('3')</script>"
    await guarded("open " + serve(site, SOCKET + pong + button("ws.send('3')")))
    await until(lambda: "3" in messages(site))
    await guarded.fails("click button", 3)
    assert [shown(each.request.fields) for each in guarded.host.questions] == [{"body": "3"}]
