import re

import pytest

from agentcore.browser.capture.marks import ref_boxes

STYLE = """<style>body {margin: 0} button, iframe, div, label, input {position: absolute; left: 0; top: 0; border: 0}
    button, label {width: 100px; height: 40px} div {background: white}</style>"""


@pytest.fixture
def outlined(pilot, visit):
    """Opens that HTML, and returns x, y, width and height of each outline by its control's name."""

    async def run(html):
        names = dict(re.findall(r'^@(e\w+) \[\w+\] "(.*?)"', await visit(STYLE + html), re.MULTILINE))
        boxes = await ref_boxes(await pilot.session.browser.tabs.current.main())
        return {names[ref]: pytest.approx((box.x, box.y, box.width, box.height), abs=2) for ref, box in boxes.items()}

    return run


async def test_only_the_visible_part_is_outlined(outlined):
    assert await outlined("""
        <button style="top: 20px">Half under</button><button style="left: 200px">Under</button>
        <div style="position: fixed; width: 100%; height: 45px"></div>
        <div style="top: 100px; width: 200px; height: 60px; overflow: hidden auto">
          <button>In</button><button style="top: 40px">Cut</button><button style="top: 80px">Scrolled out</button>
          <button style="position: fixed; top: 100px; left: 400px">Escaped</button></div>
        <div style="top: 200px; width: 30px; height: 40px; overflow: clip">
          <button>Sliver</button><button style="left: 100px">Clipped</button></div>
        <button style="top: 300px">Corner</button><div style="top: 320px; left: 70px; width: 99px; height: 50px"></div>
        <button style="top: 400px; left: -60px">Edge</button>
        <button style="top: 400px; left: 200px; border-radius: 50%; pointer-events: none" disabled>Round</button>
        <input aria-label=Faint style="top: 450px; opacity: 0.01">
        <button style="top: 480px; width: 0; height: 0; padding: 0" aria-label=Empty></button>
        <input type=checkbox id=gift hidden><label for=gift style="top: 500px">Gift</label>
        <div style="top: 550px; width: 200px; height: 30px; border: 1px solid">
          Pear<input role=combobox aria-label=Fruit style="width: 2px; opacity: 0"></div>
        <img usemap=#m style="position: absolute; left: 600px; top: 100px" width=90 height=60
          src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=m><area href=/n coords=10,10,50,40 alt=North></map>""") == {
        "Half under": (0, 45, 100, 15),
        "In": (0, 100, 100, 40),
        "Cut": (0, 140, 100, 20),
        "Escaped": (400, 100, 100, 40),
        "Sliver": (0, 200, 30, 40),
        "Corner": (0, 300, 70, 40),
        "Edge": (0, 400, 40, 40),
        "Round": (200, 400, 100, 40),
        "Gift": (0, 500, 100, 40),
        "Fruit": (0, 550, 202, 32),
        "North": (610, 110, 40, 30),
    }


async def test_a_modal_hides_what_is_behind_it(outlined):
    page = "<button>Behind</button><dialog id=d><a href=/yes>Yes</a></dialog><script>d.showModal()</script>"
    assert list(await outlined(page)) == ["Yes"]


@pytest.mark.parametrize("origin", ["", "$OTHER"], ids=["same", "cross"])
async def test_a_frame_shows_only_what_its_page_lets_through(outlined, site, origin):
    inner = '<button>Half</button><button style="left: 120px">Covered</button><button style="top: 80px">Out</button>'
    site.page(STYLE + inner, "/inner")
    site.page(STYLE + "<button>Unseen</button>", "/unseen")
    assert await outlined(f"""
        <div style="top: 100px; width: 300px; height: 60px; overflow: hidden"><iframe src={origin}/inner></iframe></div>
        <div style="top: 90px; left: 50px; width: 300px; height: 99px"></div>
        <iframe src={origin}/unseen style="left: 400px"></iframe>
        <div style="left: 400px; width: 300px; height: 99px"></div>
        <iframe src={origin}/unseen style="top: 300px; visibility: hidden"></iframe>
        <iframe src={origin}/unseen style="top: 3000px"></iframe>""") == {"Half": (0, 100, 50, 40)}


async def test_the_limit_counts_visible_controls(outlined):
    def buttons(name):
        place = "width: 20px; height: 20px; left: {}px; top: {}px".format
        return "".join(f'<button style="{place(n % 20 * 20, n // 20 * 20)}">{name} {n}</button>' for n in range(160))

    found = await outlined(
        f'{buttons("Under")}<div style="width: 500px; height: 200px">{buttons("Over")}</div>'
        "<style>button {overflow: hidden}</style>"
    )
    assert list(found) == [f"Over {n}" for n in range(150)]
