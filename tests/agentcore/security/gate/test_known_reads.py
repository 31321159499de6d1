"""Applications whose reads and writes look alike, and the controls that tell them apart."""

import asyncio

import pytest

from agentcore.browser.world import World
from tests.agentcore.security.pages import NOTE, READ, button, changes_on, serve
from tests.support import stock
from tests.support.waiting import until

READING = (
    "fill {Search} hinge",
    "press Enter",
    "click {Show details}",
    "click {South}",
    "fill {Quantity} 47",
    "press Tab",
)


@pytest.fixture(params=[stock.on_socket, stock.on_one_address], ids=["socket", "one address"])
def app(request, site):
    return request.param(site)


@pytest.fixture
async def taught(guarded, app):
    """A session in which a person has said what only reads."""
    guarded.host.answer = READ
    await guarded(f"open {app.url}", *READING)
    assert [each.action.control.name for each in guarded.host.questions] == [
        "Search",
        "Show details",
        "Warehouse",
        "Quantity",
    ]
    guarded.host.questions.clear()
    guarded.host.answer = "denied"
    return guarded


async def test_reads_ask_no_more_and_a_change_asks_once(taught, app):
    await taught(f"open {app.url}", *READING[:4], "click {North}", *READING[4:])
    assert "6 items in North" in await taught("snapshot")
    assert not taught.host.questions
    assert not taught.host.of_type("write")

    taught.host.answer = "approved"
    await taught("click {Reorder}")
    [question] = taught.host.questions
    assert (question.action.control.name, changes_on(question)["Quantity"]) == ("Reorder", ("", "47"))
    assert (app.ledger, "Ordered." in await taught("snapshot")) == (["reorder 47"], True)
    assert [each.code for each in taught.host.of_type("write")] == ["approved"]


@pytest.mark.parametrize("policy", ["guarded", "read-only"])
async def test_a_denied_tick_does_not_travel_with_the_next_read(make_pilot, taught, app, policy):
    pilot = make_pilot(policy)
    pilot.host.known_reads = taught.host.known_reads
    await pilot(f"open {app.url}")
    assert "loaded again" in await pilot.fails("click {Listed}", 3)
    assert "6 items in South" in await pilot(*READING, "snapshot")
    assert (app.ledger, len(pilot.host.questions)) == ([], policy == "guarded")
    assert {each.code for each in pilot.host.of_type("verdict")} >= {"known_read"}


@pytest.mark.parametrize(("delay", "slow"), [(1800, ""), (4500, ""), (1800, "question"), (1800, "answer")])
async def test_a_late_write_does_not_ride_on_a_known_read(guarded, site, delay, slow, monkeypatch):
    """Also on a busy machine, where the question about who sent it, or the page's answer, is a while on its way."""
    ask = World.ask_afterwards

    async def ask_slowly(world, name, *arguments):
        about_it = name == "sendingState" and "gold" in arguments[0]["text"]
        await asyncio.sleep(0.7 if about_it and slow == "question" else 0)
        answer = await ask(world, name, *arguments)
        await asyncio.sleep(0.7 if about_it and slow == "answer" else 0)
        return answer

    monkeypatch.setattr(World, "ask_afterwards", ask_slowly)
    search = "<input id=s aria-label=Search oninput=\"post('/api',{value:value})\">"
    guarded.host.answer = READ
    await guarded(
        "open " + serve(site, search + button(f"setTimeout(post,{delay},'/api',{{value:'gold'}})")), "fill #s a"
    )
    guarded.host.answer = lambda question: "denied" if "gold" in question.request.model_dump_json() else READ
    await guarded("click button")

    async def searched_until_asked():
        await guarded.run("fill #s bolt")
        assert not any(b"gold" in each.body for each in site.writes)
        return any("gold" in each.request.model_dump_json() for each in guarded.host.questions)

    await until(searched_until_asked, 60)
    assert not any(b"gold" in each.body for each in site.writes)


async def test_a_known_read_does_not_carry_another_fields_input(guarded, site):
    guarded.host.answer = READ
    await guarded(
        "open " + serve(site, NOTE + button("post('/api',{note:note.value})")), "click button", "click button"
    )
    guarded.host.answer = "denied"
    await guarded("fill #note gold")
    await until(
        lambda: (
            not guarded.session.gate_state.activity.causes(
                guarded.session.gate_state.activity.latest.page, navigation=False
            )
        )
    )
    await guarded.fails("click button", 3)
    assert (len(guarded.host.questions), len(site.writes)) == (2, 2)


ROWS = "".join(
    f"<tr><td><a href=#{name}>{name}</a><td><input type=checkbox id=tick{name}><td><a href=#x class=v>View</a>"
    f"<td><button id=do{name}>{deed}</button>"
    for name, deed in (("Lamp", "Enable"), ("Desk", "Pause"))
)
CONTROLS = f"""<h1>Order 8841</h1><table><tr><th>Item<th>Active<th>Open<th>Actions{ROWS}</table>
<fieldset><legend>Speed</legend><label><input type=radio name=s id=fast>Fast</label>
<label><input type=radio name=s>Slow</label>
</fieldset><section><h2>Filters</h2><button id=filter>Apply</button><button id=twin>Apply</button></section>
<section><h2>Prices for 2027</h2><button id=price>Apply</button> <button id=inbox>Inbox (3)</button></section>
<form id=note onsubmit="return false"><input id=text aria-label=Text><button>Keep</button></form>
<div role=dialog aria-label=Sharing><button id=done>Done</button><input id=chat aria-label=Chat></div>"""


async def test_a_control_is_named_without_its_record(guarded, site):
    await guarded("open " + serve(site, CONTROLS, path="/orders/8841"))
    named = {
        "click '[href=\"#Desk\"]'": ("link", "Item", "", ""),
        "click #tickLamp": ("checkbox", "Active", "", ""),
        "find first .v click": ("link", "View", "", ""),
        "click #doDesk": ("button", "Pause", "", ""),
        "click #fast": ("radio", "Speed", "Speed", ""),
        "click #filter": ("button", "Apply", "Filters", ""),
        "click #twin": ("button", "Apply", "Filters #2", ""),
        "hover #price": ("button", "Apply", "Prices for *", "hover"),
        "click #inbox": ("button", "Inbox", "Prices for *", ""),
        "fill #text a": ("textbox", "Text", "note", ""),
        "press Enter": ("button", "Keep", "note", ""),
        "click #done": ("button", "Done", "Sharing", ""),
        "press Delete": ("button", "Done", "Sharing", "Delete"),
        "fill #chat a": ("textbox", "Chat", "Sharing", ""),
        "press Return": ("textbox", "Chat", "Sharing", "Enter"),
    }
    found = {}
    for command in named:
        await guarded(command)
        use = guarded.session.gate_state.activity.latest.use
        assert (use.origin, use.control.page) == (site.url, "/orders/*")
        found[command] = use.control.role, use.control.name, use.control.within, use.gesture
    assert found == named
