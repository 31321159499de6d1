import base64
import io
import itertools
import re

import pytest
from PIL import Image

from tests.support.pilot import act
from tests.support.site import Answer

DONE = act("done", output="Done.")
VEIL = "<div style='position:fixed;inset:0'>Cookies?</div>"


async def last_prompt(pilot, url, *steps):
    await pilot.task("Go.", act("navigate", url=url), *steps, DONE)
    return pilot.host.prompts[-1].user


async def test_the_model_is_told_what_its_action_changed(pilot, site):
    page = site.page("<p>Stays<p id=o>Closed</p><button onclick=\"o.textContent='Opened'\">Open</button>")
    prompt = await last_prompt(pilot, page, act("click", ref="Open"))
    change = prompt.partition("# What your last action changed")[2].partition("# The page now")[0]
    assert re.findall(r"^[+-] .*", change, re.MULTILINE) == ["- Closed", "+ Opened"]


async def test_a_model_that_sees_gets_the_viewport_with_refs_drawn_on_it(pilot, site):
    pilot.host.sees = True
    await last_prompt(pilot, site.page("<button style='position:fixed;left:100px;top:100px;width:80px'>Go</button>"))
    (picture,) = pilot.host.prompts[-1].images
    with Image.open(io.BytesIO(base64.b64decode(picture.partition(",")[2]))) as image:
        red, green, _ = image.crop((101, 88, 139, 98)).resize((1, 1)).getpixel((0, 0))
        assert (image.size, red - green > 60) == ((1280, 900), True)


async def test_the_prompts_start_stays_the_same_from_step_to_step(pilot):
    await pilot.task("Go.", *(act("save_memory", key="k", value=str(number)) for number in range(11)), DONE)
    pasts = [prompt.user.partition("\n\n")[0] for prompt in pilot.host.prompts]
    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(pasts))


async def test_a_download_is_read_as_untrusted_content(pilot, site):
    site.pages["/a.csv"] = Answer("item,price\nlamp,48", headers={"Content-Disposition": "attachment"})
    steps = act("click", ref="Get"), act("download_list"), act("read_file", path="/workspace/downloads/a.csv")
    prompt = await last_prompt(pilot, site.page("<a href=/a.csv>Get</a>"), *steps)
    assert re.search(r"<untrusted-\w+>\s*Part 1 of 1:\n\| item \| price \|\n\| lamp \| 48 \|\s*</untrusted", prompt)


async def test_the_summary_reaches_beyond_the_viewport(pilot, site):
    pilot.workspace.write("notes.txt", b"abc")
    page = site.page("<p style='height:9000px'><h2>Far down</h2><a href=/x>x</a><a href=/y>y</a>")
    await last_prompt(pilot, page, act("context_summary"))
    summary = pilot.host.of_type("step")[-2].result
    assert all(part in summary for part in ("## Far down", "2 link", "/workspace/notes.txt (3 bytes)"))


async def test_the_dump_tells_what_went_wrong_within_bounds(pilot, site):
    site.pages["/broken"] = Answer("no", 500)
    page = site.page("<script>fetch('/broken'); for (let n = 0; n < 99; n++) console.error('Bad ' + n)</script>")
    await last_prompt(pilot, page, act("switch_tab", index=4), act("debug_dump"))
    dump = pilot.host.of_type("step")[-2].result
    assert all(part in dump for part in ("Bad 98", "/broken (fetch) 500", "There is no tab 4"))
    assert "Bad 10" not in dump


async def test_a_covered_link_is_followed_by_its_address(guarded, site):
    page = site.page(f"<a href='{site.page('<p>Arrived', '/next')}'>Next</a>{VEIL}")
    assert "Arrived" in await last_prompt(guarded, page, act("click", ref="Next"))


@pytest.mark.parametrize("link", ["<a href=/effect>Delete account</a>", "<a href=#effect>Delete</a>"])
async def test_a_covered_link_that_might_do_more_is_not(pilot, site, link):
    assert "covered by" in await last_prompt(pilot, site.page(link + VEIL), act("click", ref="Delete"))
    assert not site.effects


async def test_fill_form_keeps_the_fields_before_a_failure(pilot, site):
    page = site.page("<input id=a aria-label=A><select id=b aria-label=B><option>One</select>")
    fields = [{"ref": "#a", "value": "kept"}, {"ref": "#b", "value": "Two"}]
    prompt = await last_prompt(pilot, page, act("fill_form", fields=fields))
    assert 'no option "Two"' in prompt
    assert 'value="kept"' in prompt


async def test_the_time_limit_pauses(make_pilot):
    pilot = make_pilot(max_minutes=0.0001)
    paused = await pilot.task("Go.", act("wait", seconds=0.01), DONE)
    assert (paused.state, "minutes" in paused.reason) == ("paused", True)


async def test_a_page_that_starts_at_its_load_event_has_started(pilot, site):
    page = site.page("<img src='/slow?ms=150'><script>onload = () => document.body.append('Star' + 'ted')</script>")
    assert "Started" in await last_prompt(pilot, page)


async def test_a_fields_spaces_and_line_breaks_are_shown(visit):
    assert 'value="a  b\\nc "' in await visit("<textarea aria-label=Text>a  b\nc </textarea>")


async def test_icons_and_entries_inside_a_clickable_row_have_refs(visit):
    page = await visit("""<div style='cursor:pointer'>Mail <span id=s title=Star>★</span>
        <ul><li>Mute<li>Block</ul></div><script>s.addEventListener('click', () => {})</script>""")
    assert all(
        re.search(rf'^@e\w+ \[clickable\] "[^"M]*{name}"', page, re.MULTILINE) for name in ("Star", "Mute", "Block")
    )


async def test_a_drag_between_points(pilot, site):
    page = site.page("""<body style='height:90vh' onpointerdown='from = event.x'
        onpointerup='document.body.textContent = `From ${from} to ${event.x}`'>""")
    assert "From 40 to 300" in await last_prompt(pilot, page, act("drag_coordinates", x=40, y=50, to_x=300, to_y=50))
