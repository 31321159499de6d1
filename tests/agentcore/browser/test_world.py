import pytest

from agentcore.browser.reading.elements import locate
from agentcore.browser.world import ElementGone
from agentcore.errors import ActionError, Covered, NotUnderstood

VEIL = '<div style="position: fixed; inset: 0">Cookies?</div>'
MODAL = "<dialog id=ask>Sure?</dialog><script>ask.showModal()</script>"


@pytest.fixture
def element(pilot, visit):
    async def first_on(html):
        await visit(html)
        return await locate(pilot.session.browser.tabs.current, "#it")

    return first_on


@pytest.mark.parametrize(
    ("html", "call", "kind", "message"),
    [
        ("<button id=it>Buy</button>" + VEIL, ["aim"], Covered, 'covered by div "Cookies?"'),
        ("<select id=it><option>A</select>" + MODAL, ["selectDirectly", [0]], Covered, "covered by a dialog"),
        ("<button id=it hidden>Buy</button>", ["aim"], ActionError, "not visible"),
        ("<input id=it type=file>", ["setValue", "a.txt"], ActionError, "filename"),
    ],
    ids=["under a layer", "behind a dialog", "no code", "a DOM exception"],
)
async def test_a_refusal_is_raised_as_the_error_of_its_code(element, html, call, kind, message):
    target = await element(html)
    with pytest.raises(ActionError) as raised:
        await target.call(*call)
    assert raised.type is kind
    assert message in str(raised.value)


async def test_a_bad_selector_is_not_understood(element):
    world = (await element("<p id=it>Text")).world
    with pytest.raises(NotUnderstood, match="neither a ref nor a valid CSS selector"):
        await world.call("countMatches", "p[")


async def test_a_removed_element_is_gone(pilot, element):
    target = await element("<p id=it>Text")
    assert await target.world.object_of(target.handle)
    await pilot("eval it.remove()")
    with pytest.raises(ElementGone):
        await target.call("describe")
    with pytest.raises(ElementGone):
        await target.world.object_of(target.handle)


async def test_a_form_whose_fields_are_named_like_every_member_of_the_dom(pilot, said, show):
    page = await show("""<form onclick="0" onsubmit="say('sent'); return false" style="overflow:auto"><h2>Order</h2>
        <table id=rows><tr><th>Item<th>Count<tr><td>Tea<td><input aria-label=Count></table>
        <label>Size <select><option>S<option>M</select></label><label><input type=checkbox> Gift</label>
        Note <textarea>old text</textarea><span onclick="say('span')">More</span><button>Send</button></form>
        <script>const [form] = document.forms;
        for (const name in form) rows.after(Object.assign(document.createElement("input"), {type: "hidden", name}));
        </script>""")
    assert '[textbox] "Note" value="old text"' in page
    commands = ["fill {Count} 3", "select {Size} M", "check {Gift}", "replace {Note} old new", "click {More}"]
    await pilot.learn(
        *commands, "hover {Send}", "scroll down", "extract {Count} rows.csv", "get text form", "screenshot"
    )
    assert await said("find text Send click") == ["span", "sent"]
