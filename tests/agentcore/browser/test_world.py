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
