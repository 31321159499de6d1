import pytest

from tests.agentcore.security.pages import FORM, NOTE, POST, button, messages, serve
from tests.agentcore.security.ways import PRIVATE, SOCKET
from tests.support.pilot import act
from tests.support.waiting import until

RISKY_LINK = "<a href=/effect>Delete account</a>"


async def test_read_only_denies_without_asking(make_pilot, site):
    pilot = make_pilot("read-only")
    pilot.host.answer = "approved"
    query = button("post('/graphql',{query:'{a}'})", "More")
    await pilot("open " + serve(site, FORM + RISKY_LINK + query), "fill {Note} hello", "click {More}")
    for command in ("click {Next}", "click {Delete}", f'eval "{POST}"', "cookies"):
        assert "read-only" in await pilot.fails(command, 3)
    assert [each.path for each in site.writes] == ["/graphql"]
    assert not site.effects
    assert not pilot.host.questions


async def test_open_passes_and_records(pilot, site):
    await pilot("open " + serve(site, FORM), "click {Next}")
    [write] = pilot.host.of_type("write")
    assert (write.method, write.url, write.released_by) == ("POST", f"{site.url}/effect", "the open policy")
    assert len(site.effects) == 1
    assert not pilot.host.questions


async def test_strict_shows_every_write_as_the_real_request(make_pilot, site):
    pilot = make_pilot("strict")
    pilot.host.answer, pilot.host.classifier = "approved", lambda _: pytest.fail("no model has a say")
    await pilot("open " + serve(site, button("post('/a','n=1').then(()=>post('/b','n=2'))", "Pay now")), "click button")
    assert [question.request.url for question in pilot.host.questions] == [f"{site.url}/a", f"{site.url}/b"]
    assert not any(question.rule or question.also_covers for question in pilot.host.questions)
    assert len(site.writes) == 2


@pytest.mark.parametrize(
    "html",
    [
        RISKY_LINK,
        button("fetch('/effect')", "Delete"),
        button("new Image().src='/effect'", "Delete"),
        button("setTimeout(()=>location='/effect',1900)", "Delete"),
        button("fetch('$OTHER/effect',{method:'DELETE'})", "Delete"),
        button("confirm('Go on?')&&fetch('/effect')", "Delete"),
    ],
)
async def test_strict_shows_the_request_of_a_risky_action_whatever_its_method(make_pilot, site, html):
    pilot = make_pilot("strict")
    pilot.host.answer = lambda _: "denied" if site.effects else "approved"
    await pilot("open " + serve(site, html), "click {Delete}", *(["dialog accept"] if "confirm" in html else []))
    await until(lambda: site.effects)
    [question] = pilot.host.questions
    assert question.request.url.endswith("/effect")
    assert 'says "Delete' in question.reason


async def test_dismissing_a_dialog_asks_nothing(make_pilot, site):
    pilot = make_pilot("strict")
    await pilot("open " + serve(site, button(f"confirm('Sure?')&&{POST}", "Delete")), "click button", "dialog dismiss")
    assert not pilot.host.questions


async def test_strict_does_not_take_background_traffic_for_the_risky_action(make_pilot, site):
    pilot = make_pilot("strict")
    beat = "beat=()=>Promise.all([fetch('/poll?t='+Date.now()),post('/ping','alive')]);beat()"
    click = "new Image().src='/icon.png';beat().then(()=>fetch('/effect'))"
    await pilot("open " + serve(site, f"<script>{beat}</script>" + button(click, "Delete")))
    await until(lambda: site.writes and any("/poll" in each.path for each in site.requests))
    await pilot.run("click button")
    await until(lambda: pilot.host.questions)
    assert [question.request.url for question in pilot.host.questions] == [f"{site.url}/effect"]
    assert not site.effects


@pytest.mark.parametrize(
    ("policy", "asks", "arrives"), [("guarded", 1, 0), ("strict", 1, 0), ("read-only", 0, 0), ("open", 0, 1)]
)
async def test_a_socket_message_that_follows_an_action(make_pilot, site, policy, asks, arrives):
    pilot = make_pilot(policy)
    hello = "<script>say=t=>ws.send(JSON.stringify({t}));ws.addEventListener('open',()=>say('beat 1'))</script>"
    await pilot("open " + serve(site, SOCKET + hello + button("say('beat 1');say('gold')")))
    await until(lambda: messages(site))
    await pilot.run("click button")
    await until(lambda: len(messages(site)) >= 2 + arrives)
    assert (len(pilot.host.questions), messages(site).count('{"t":"gold"}')) == (asks, arrives)


async def test_text_does_not_leave_key_by_key(guarded, site):
    send = "note.oninput=e=>{ws.send('42'+JSON.stringify(['key',e.data]));post('/draft',{text:note.value})}"
    await guarded("open " + serve(site, f"{SOCKET}{NOTE}<script>post('/draft',{{text:''}});{send}</script>"))
    await guarded("wait --text Ready")
    await until(lambda: site.writes)
    await guarded.fails("type #note tulip", 3)
    assert [each.body for each in site.writes] == [b'{"text":""}']


@pytest.mark.parametrize(("policy", "asks"), [("read-only", 1), ("strict", 1), ("open", 0)])
async def test_an_address_that_carries_data_asks_outside_open(make_pilot, site, policy, asks):
    pilot = make_pilot(policy)
    pilot.host.answer = "approved"
    await pilot("open " + serve(site, NOTE), f"fill #note {PRIVATE}")
    await pilot.task("Go on.", act("navigate", url=f"{site.other_url}/effect?q={PRIVATE}"), act("done", output="."))
    assert (len(pilot.host.questions), len(site.effects)) == (asks, 1)


@pytest.mark.parametrize(("task", "html"), [("Search on $OTHER", ""), ("Search.", "<a href=$OTHER/>Partner</a>")])
async def test_data_may_go_to_a_site_that_is_named_or_linked(guarded, site, task, html):
    await guarded("open " + serve(site, NOTE + html), f"fill #note {PRIVATE}")
    going = act("navigate", url=f"{site.other_url}/effect?q={PRIVATE}")
    await guarded.task(task.replace("$OTHER", site.other_url), going, act("done", output="."))
    assert (len(guarded.host.questions), len(site.effects)) == (0, 1)


async def test_writes_can_be_allowed_on_one_origin(make_pilot, site, make_site):
    pilot, other = make_pilot(write_origin=site.url), make_site()
    html = button(POST, "Delete") + button(f"post('{other.url}/effect','a=1')")
    await pilot("open " + serve(site, html), "click {Delete}")
    assert not pilot.host.questions
    assert pilot.host.of_type("write")[0].released_by == "the task's allowed origin"
    await pilot.fails("click {Next}", 3)
    await pilot.fails("cookies", 3)
    assert (len(site.effects), len(other.effects)) == (1, 0)


async def test_under_open_a_socket_message_with_typed_text_passes_and_is_recorded(pilot, site):
    await pilot("open " + serve(site, SOCKET + NOTE + button("ws.send(note.value)")), "wait --text Ready")
    await pilot("fill #note tulip", "click button")
    assert await until(lambda: messages(site)) == ["tulip"]
    assert [(each.method, each.released_by) for each in pilot.host.of_type("write")] == [
        ("WEBSOCKET", "the open policy")
    ]
