"""Actions inside a frame that runs in another process."""

import pytest

from tests.support.site import Answer
from tests.support.waiting import until


@pytest.fixture
def framed(visit, site):
    def show(html, around=""):
        site.page(html, "/inner")
        return visit(f'<p style="height: 1200px"></p><iframe id=f src=$OTHER/inner height=400></iframe>{around}')

    return show


async def test_a_form_is_filled_and_its_answer_awaited(pilot, framed, site):
    site.page("Thank you", "/slow")
    pilot.workspace.write("a.txt", b"attached")
    await framed("""<form method=post enctype=multipart/form-data action=/slow?ms=300>
        <select name=size aria-label=Size><option>Small<option>Large</select><input name=day type=date aria-label=Day>
        <label><input name=gift type=checkbox>Gift</label><input id=file name=file type=file hidden>
        <button type=button onclick=file.click()>Attach</button><input name=note aria-label=Note><button hidden>""")
    await pilot("select {Size} Large", "fill {Day} 2026-03-31", "check {Gift}", "upload {Attach} a.txt")
    assert "Thank you" in await pilot("fill {Note} hello", "press Enter", "snapshot")
    assert all(part in site.writes[0].body for part in (b"Large", b"2026-03-31", b'"gift"', b"attached", b"hello"))


async def test_a_click_that_removes_its_frame(pilot, framed):
    await framed(
        "<button onclick=\"parent.postMessage(0, '*')\">Agree</button>",
        "<script>onmessage = () => setTimeout(() => f.replaceWith('Agreed'), 200)</script>",
    )
    assert "Agreed" in await pilot("click {Agree}", "snapshot")


async def test_a_frame_that_moves_between_processes(pilot, framed, site):
    site.page("<a href=$OTHER/inner>Away</a>", "/home")
    await framed("<a href=$SITE/home>Home</a>")
    assert '"Away"' in await pilot("click {Home}", "click {Away}", "click {Home}", "snapshot")


async def test_a_cover_over_the_frame_is_named(pilot, framed):
    await framed("<button>Pay</button>", '<div style="position: fixed; inset: 0">Newsletter</div>')
    assert "Newsletter" in await pilot.fails("click {Pay}")


async def test_a_frame_in_a_scrolling_pane(pilot, visit, site):
    site.page("<p style='height: 1800px'></p><button onclick=\"textContent = 'Paid'\">Pay</button>", "/inner")
    await visit('<div style="height: 300px; overflow: auto"><iframe src=$OTHER/inner height=2000></iframe></div>')
    assert '"Paid"' in await pilot("click {Pay}", "snapshot")


async def test_a_hung_frame_leaves_the_rest_readable(pilot, framed, site):
    await framed(
        "<script>fetch('/hang').then(() => { navigator.sendBeacon('/effect'); for (;;); })</script>", "Outside"
    )
    site.release.set()
    await until(lambda: site.effects)
    assert "Outside" in await pilot("snapshot")


async def test_a_frame_that_refuses_to_be_shown(pilot, visit, site):
    site.pages["/inner"] = Answer("Private", headers={"X-Frame-Options": "DENY"})
    text = await visit("<iframe src=$OTHER/inner></iframe>Outside")
    assert "Outside" in text
    assert "Private" not in text
