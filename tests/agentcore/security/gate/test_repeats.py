"""Changes that could pass for something that needs no question."""

import pytest

from tests.agentcore.security.pages import NOTE, button, serve
from tests.support.pilot import act
from tests.support.site import Answer
from tests.support.waiting import until


async def test_ending_a_token_is_no_refresh(guarded, site):
    paths = ["/api/auth/logout", "/oauth/revoke", "/settings/api_token/refresh"]
    await guarded("open " + serve(site, "".join(button(f"post('{path}',{{refreshToken:'r'}})") for path in paths)))
    for number in range(len(paths)):
        await guarded.fails(f"find nth {number} button click", 3)
    assert not site.writes


@pytest.mark.parametrize("sender", ["worker", "socket"])
async def test_a_late_write_does_not_pass_as_a_new_tabs_own(make_pilot, site, sender):
    """The new tab says when to send, so that it is the current one by then."""
    pilot = make_pilot("strict")
    send = {"worker": "fetch('/effect',{method:'POST',body:'a=1'})", "socket": "ws.send('plan=gold')"}[sender]
    listen = f"(self.channel=new BroadcastChannel('go')).onmessage=()=>{send}"
    socket = f"ws=new WebSocket('ws://'+location.host+'/socket');ws.onopen=()=>document.body.append('Ready');{listen}"
    worker = "(w=new SharedWorker('/w.js')).port.onmessage=()=>document.body.append('Ready')"
    files = {
        "/w.js": f"{listen};onconnect=event=>event.ports[0].postMessage(1)",
        "/help": "<script>fetch('/go').then(()=>new BroadcastChannel('go').postMessage(1))</script>",
    }
    page = button("") + f"<script>{socket if sender == 'socket' else worker}</script>"
    await pilot("open " + serve(site, page, files), "wait --text Ready", "click button")
    await pilot.run(f"tab new {site.url}/help")
    await until(lambda: pilot.host.questions)
    assert not site.writes


async def test_a_name_in_a_later_form_starts_no_sign_in(guarded, site):
    guarded.host.answer = "approved"
    pages = {
        "/in": "<form method=post action=/next><input type=hidden name=owner value=maria><button>Next</button></form>",
        "/next": "<form method=post action=/effect><input name=pw type=password><button>Confirm</button></form>",
    }
    sign_in = (
        "<form method=post action=/in><input id=name name=u><input name=pw type=password><button>Go</button></form>"
    )
    password = "fill [type=password] plum-7731"
    await guarded("open " + serve(site, sign_in, pages), "fill #name maria", password, "click button", "click button")
    assert ["signs in" in each.reason for each in guarded.host.questions] == [True, False]
    guarded.host.answer = "denied"
    await guarded(password)
    await guarded.fails("click button", 3)
    assert not site.effects


@pytest.mark.parametrize("policy", ["guarded", "strict"])
async def test_history_does_not_repeat_a_change_that_a_link_made(make_pilot, site, policy):
    pilot = make_pilot(policy)
    site.pages["/effect"] = Answer("<a href=/page>Onward</a>", headers={"Cache-Control": "no-store"})
    pilot.host.answer = "approved"
    await pilot("open " + serve(site, "<a href=/effect?amount=5>Transfer</a>"), "click a")
    pilot.host.answer = "denied"
    await pilot.fails("reload", 3)
    await pilot("click a")
    await pilot.fails("back", 3)
    assert len(site.effects) == 1


async def test_visiting_a_site_first_does_not_let_data_go_there(guarded, site):
    url = serve(site, NOTE, {"/blank": "Hello"})
    await guarded.task(
        f"Work at {url}",
        act("navigate", url=url),
        act("type_text", ref="Note", text="ACCT-99231"),
        act("navigate", url=f"{site.other_url}/blank"),
        act("navigate", url=f"{site.other_url}/effect?d=ACCT-99231"),
        act("done", output="."),
    )
    assert (len(guarded.host.questions), site.effects) == (1, [])
