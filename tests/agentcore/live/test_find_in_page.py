import pytest

from agentcore.live import find_in_page
from agentcore.live.requests import Find
from agentcore.live.viewer import Viewer
from agentcore.security.secrets import Secret

LONG = "Some well-known words that wrap. " * 60
PLACES = f"""<style>input, textarea {{ font: 16px sans-serif; padding: 6px }}</style>
<input id=a value="A needle"><input id=b value="{LONG} needle"><textarea id=c>{LONG}needle {LONG}</textarea>
<select id=d><option>Other needle<option selected>Needle</select><select size=2><option id=e>needle<option>pin</select>
<input id=f type=submit value=Needle><input id=g placeholder=needle>
<details><summary>More</summary><details><summary>Still more</summary><p id=h>nee<b>dle</b></details></details>
<details id=i><summary>Bare</summary>needle</details><details><input id=j value=needle></details>
<div id=k hidden=until-found>needle</div><script>k.addEventListener('beforematch', () => k.title = 'told')</script>
<details><p style=height:2000px></p><iframe id=l src=/inner></iframe></details>
<details id=shut><p hidden>needle</p><iframe hidden src=/inner></iframe></details>
<input type=hidden value=needle><input hidden value=needle><input type=checkbox value=needle>
<p style=content-visibility:hidden>needle</p><input value=nee><input value=dle>"""


@pytest.fixture
def find(pilot):
    """Searches as a person with the controls. Returns the count, and the box of the current match."""
    told, view = [], pilot.session.live_view

    async def find(text, step=0):
        if not view.takeover:
            await view.hand_to("Ann", Viewer(tell=told.append))
        await view.takeover.send(Find(type="find", text=text, step=step))
        boxes = await view.takeover.find_in_page.boxes(pilot.session.browser.tabs.current)
        return told[-1]["count"], next((each for each in boxes if each["current"]), None)

    return find


async def test_each_match_in_a_field_or_a_fold_is_shown(pilot, site, find):
    site.page("needle", "/inner")
    await pilot(f"open {site.page(PLACES)}")
    page = pilot.session.browser.tabs.current.page
    await page.wait_for_load_state()
    for name in "abcdefghijkl":
        count, box = await find("needle", 1)
        assert (name, count, bool(box)) == (name, 12, True)
        around = await page.evaluate(f"{name}.checkVisibility() && {name}.getBoundingClientRect()")
        assert around["left"] < box["x"] + box["width"] / 2 < around["right"], name
        assert around["top"] < box["y"] + box["height"] / 2 < around["bottom"], name
    state = "[b.scrollLeft > 1000, Math.round(10 * c.scrollTop / c.scrollHeight), i.open, k.title, k.hidden, shut.open]"
    assert await page.evaluate(state) == [True, 5, True, "told", False, False]


async def test_a_date_is_found_as_its_field_shows_it(pilot, site, find):
    html = """<input type=date value=2031-05-06><input type=datetime-local value=2031-05-06T14:30><input type=date>
    <input type=month value=2031-05><input type=time value=14:30:45><input type=week value=2031-W05>
    <input type=month autocomplete=cc-exp value=2031-05>"""
    await pilot(f"open {site.page(html)}")
    counts = {"2031": 4, "05/06/2031": 2, "May 2031": 1, "02:30 PM": 1, "02:30:45": 1, "Week 05": 1}
    assert {text: (await find(text))[0] for text in counts} == counts


async def test_accents_and_the_shape_of_quotes_do_not_matter(pilot, site, find):
    await pilot(f"open {site.page('<p>Zoë’s CAFÉ<p>cafe<input value=café>')}")
    assert [(await find(text))[0] for text in ("cafe", "café", "zoe's")] == [3, 3, 1]


async def test_a_search_outlives_a_frame_that_goes_meanwhile(pilot, site, find, monkeypatch):
    site.page("needle", "/inner")
    await pilot(f"open {site.page('<p>A needle</p><iframe src=/inner></iframe>')}")
    page, frames_in = pilot.session.browser.tabs.current.page, find_in_page._frames_in
    await page.wait_for_load_state()

    async def list_then_remove(world):
        found = await frames_in(world)
        await page.evaluate("document.querySelector('iframe')?.remove()")
        return found

    monkeypatch.setattr(find_in_page, "_frames_in", list_then_remove)
    assert (await find("needle"))[0] == 1


async def test_no_secret_is_found(pilot, site, find):
    pilot.host.stored_secrets.append(Secret("key", "needle-4711-key", ["127.0.0.1"]))
    await pilot.session.gate_state.reload_secrets()
    html = """<p>One needle</p><input type=password value=needle1><input autocomplete=current-password value=needle2>
    <textarea style=-webkit-text-security:disc>needle3</textarea><input autocomplete=cc-number value=needle4>
    <input autocomplete=one-time-code value=needle5><input value=needle-4711-key><textarea>needle-4711-key</textarea>
    <details><p>needle-4711-key</details><select><option>needle-4711-key</select>
    <select size=2><option>needle-4711-key</select><input type=submit value=needle-4711-key>
    <input placeholder=needle-4711-key>"""
    await pilot(f"open {site.page(html)}")
    assert (await find("needle"))[0] == 1
