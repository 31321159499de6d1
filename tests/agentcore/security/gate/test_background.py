"""What counts as a page's own traffic."""

import json

import pytest

from agentcore.security.gate.background import BackgroundTraffic
from agentcore.security.gate.permits import Permit
from agentcore.security.gate.protocols.decode import read_request
from tests.agentcore.security.pages import NOTE, READ, button, serve
from tests.support.waiting import until


def call(**body):
    return read_request("POST", "https://shop.example/api", {}, json.dumps(body).encode())


def after(*beats):
    traffic = BackgroundTraffic()
    for at, body in beats:
        traffic.add(call(**body), at)
    return traffic


@pytest.mark.parametrize(
    ("times", "later", "likeness"),
    [
        ((0, 1, 2), {"n": 1, "id": 7}, "same"),
        ((0, 1, 2), {"n": 9, "id": 7}, "counted"),
        ((0, 1, 2), {"n": 9, "id": 8}, "similar"),
        ((0, 1), {"n": 9, "id": 7}, "similar"),
        ((0, 0.01, 0.02), {"n": 9, "id": 7}, "similar"),
        ((0, 0.2, 5), {"n": 9, "id": 7}, "similar"),
        ((0, 1, 2), {"n": "x", "id": 7}, "different"),
        ((0, 1, 2), {"op": "save"}, "first"),
    ],
)
def test_only_numbers_that_a_timer_varies_are_left_out(times, later, likeness):
    traffic = after(*((at, {"n": number, "id": 7}) for number, at in enumerate(times)))
    assert traffic.likeness(call(**later)) == likeness


def test_what_was_sent_on_load_does_not_undo_a_write():
    traffic = after((0, {"listed": False}), (0.01, {"listed": False}))
    traffic.note_write(call(listed=True))
    assert traffic.likeness(call(listed=False)) != "same"


@pytest.mark.parametrize(("policy", "asks"), [("guarded", 1), ("strict", 1), ("read-only", 0)])
async def test_a_click_with_the_same_keys_is_no_background(make_pilot, site, policy, asks):
    pilot = make_pilot(policy)
    on_load = "<script>for (const n of [0, 1, 2]) post('/api', {n})</script>"
    await pilot("open " + serve(site, on_load + button("post('/api',{n:3})")))
    await until(lambda: len(site.writes) == 3)
    await pilot.fails("click button", 3)
    assert (len(pilot.host.questions), len(site.writes)) == (asks, 3)


async def test_a_heartbeat_that_starts_later_is_the_pages_own_also_while_the_agent_types(guarded, site):
    beat = "<script>n=0;setInterval(()=>post('/beat',{editing:!!note.value,n:n++}),3000)</script>"
    guarded.host.answer = READ
    await guarded("open " + serve(site, NOTE + beat + button("post('/beat',{editing:true,n:99})")))

    async def typed_through(beats):
        await guarded("fill #note hello")
        return len(site.writes) >= beats

    await until(lambda: typed_through(2), 60)
    [question] = guarded.host.questions
    assert (question.action.control, question.action.tool) == (None, "page")
    guarded.host.answer = "denied"
    await guarded.fails("click button", 3)
    assert not any(b"99" in each.body for each in site.writes)


@pytest.mark.parametrize(
    "script",
    [
        "requestAnimationFrame(()=>setTimeout(post,10,'/api',{order:7}))",
        "fetch('/x').then(()=>setTimeout(post,10,'/api',{order:7}))",
        "location='/next';navigator.sendBeacon('/api','order=7')",
    ],
)
async def test_a_clicks_write_does_not_pass_as_the_pages_known_heartbeat(make_pilot, site, script):
    pilot = make_pilot("read-only")
    pilot.host.known_reads.append(Permit(origin=site.url, control=None, operation="POST /api"))
    await pilot("open " + serve(site, button(script)))
    await pilot.run("click button")
    assert ([each.code for each in await until(lambda: pilot.host.of_type("verdict"))], site.writes) == (
        ["read_only"],
        [],
    )
