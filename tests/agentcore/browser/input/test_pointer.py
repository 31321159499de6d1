import pytest


async def test_clicks_are_trusted(said, show):
    await show('<button onclick="say(event.isTrusted)" ondblclick="say(`twice`)">Go</button>')
    assert await said("click {Go}", "dblclick {Go}") == ["true", "true", "true", "twice"]


async def test_a_covered_target_names_its_cover(pilot, said, show):
    await show('<button onclick="say(1)">Buy</button><div id=veil style="position: fixed; inset: 0">Cookies?</div>')
    assert 'covered by div#veil "Cookies?"' in await pilot.fails("click {Buy}")
    assert await said() == []


async def test_targets_that_cannot_be_clicked_say_why(pilot, show):
    await show("""<button disabled>Off</button><button hidden id=h>Hidden</button><p class=two>a<p class=two>b</p>
        <button aria-disabled=true>Busy</button><div inert><button>Asleep</button></div>""")
    assert "disabled" in await pilot.fails("click {Off}")
    assert "disabled" in await pilot.fails("click {Busy}")
    assert "disabled" in await pilot.fails("click {Asleep}")
    assert "not visible" in await pilot.fails("click #h")
    assert "2 elements match" in await pilot.fails("click .two")
    assert "Nothing matches" in await pilot.fails("click #none")


@pytest.mark.parametrize(
    "html",
    [
        """<header style="position: sticky; top: 0; height: 600px; background: red"></header>
           <p style="height: 900px"></p>$GO<p style="height: 3000px"></p><script>scrollTo(0, 1400)</script>""",
        """<div style="height: 200px; width: 200px; overflow: auto; scroll-behavior: smooth">
           <div style="margin: 2000px">$GO</div></div>""",
        """<style>@keyframes in {from {translate: 900px}}</style><div style="animation: in 1.8s">$GO</div>""",
        """<style>@keyframes in {from {opacity: 0}}</style><div style="animation: in .3s .3s both">$GO</div>""",
        """<style>@keyframes beat {to {scale: 1.1}}</style><p style="width: 60px; animation: beat .4s infinite">$GO""",
        """<p style="width: 90px">Words and <a href=# onclick="say(1)">Go on further</a> words</p>""",
        """<div style="position: relative">$GO<div style="position: absolute; inset: 0 0 0 12px"></div></div>""",
        """<style>li button {opacity: 0} li:hover button {opacity: 1}</style><li>Row $GO</li>""",
    ],
    ids=["sticky", "pane", "sliding", "fading", "pulsing", "wrapped", "half-covered", "opaque-on-hover"],
)
async def test_awkward_targets_are_reached(said, show, html):
    await show(html.replace("$GO", '<button onclick="say(1)">Go</button>'))
    assert await said("find text Go click") == ["1"]


async def test_controls_that_fade_in_under_the_mouse_have_refs(said, show):
    await show("""<style>li div {opacity: 0} li:hover div {opacity: 1}</style>
        <li>Milk <div><button onclick="say('milk')">Remove</button></div></li>""")
    assert await said("hover li", "click {Remove}") == ["milk"]


async def test_a_click_is_not_given_to_what_jumps_in_the_way(pilot, said, show):
    await show("""<button onmouseover="ad.hidden = false" onclick="say('buy')">Buy</button>
        <div id=ad hidden style="position: fixed; inset: 0" onclick="say('ad')">Advert</div>""")
    assert "Advert" in await pilot.fails("click {Buy}")
    assert await said() == []


async def test_a_click_follows_a_button_that_an_error_message_pushes_away(said, show):
    await show("""<input onblur="problem.hidden = false"><p id=problem hidden style="height: 90px">Too short</p>
        <div><button onclick="say(1)">Next</button></div>""")
    assert await said("fill input a", "click {Next}") == ["1"]


async def test_a_menu_that_opens_over_its_button_on_the_press(said, show):
    await show("""<input><button onmousedown="say(1); menu.hidden = false">Menu</button>
        <div id=menu hidden style="position: fixed; inset: 0">Entries</div>""")
    assert await said("fill input a", "click {Menu}") == ["1"]


async def test_a_click_on_a_card_avoids_its_buttons(said, show):
    await show("""<div id=card style="cursor: pointer; text-align: center" onclick="say(event.target.id)">
        <button id=delete>Delete</button></div>""")
    assert await said("click #card") == ["card"]


@pytest.mark.parametrize(
    "menu",
    [
        "<style>nav ul {display: none} nav:hover ul {display: block}</style><nav>",
        """<style>ul {display: none}</style>
           <nav onmouseenter="setTimeout(() => this.lastChild.style.display = 'block', 300)">""",
    ],
    ids=["css", "delayed"],
)
async def test_hover_menus(said, show, menu):
    text = await show(f'{menu}<a href=#>Account</a><ul><li><a href=# onclick="say(1)">Invoices</a></ul></nav>')
    assert "Invoices" not in text
    assert await said("hover {Account}", "click {Invoices}") == ["1"]


async def test_html5_drag(said, show):
    await show("""<div draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>
        <div aria-label=Done style="margin-top: 1500px; height: 80px" ondragover="event.preventDefault()"
          ondrop="say(event.dataTransfer.getData('text'))"></div>""")
    assert await said("drag {Card} {Done}") == ["card"]


async def test_drop_zones_are_found_by_their_listeners(pilot, show):
    await show("""<section><h2>To do</h2><p draggable=true id=card>Card</section>
        <section><h2>Done</h2></section><script>
        for (const zone of document.querySelectorAll("section")) {
          zone.addEventListener("dragover", (event) => event.preventDefault());
          zone.addEventListener("drop", () => zone.append(card));
        }</script>""")
    assert await pilot("drag {Card} {Done}", "get count 'section + section #card'") == "1"


async def test_pointer_drag(said, show):
    await show("""<div style="cursor: grab" onpointerdown="self.moves = 0">Card</div>
        <div id=bin style="margin-top: 300px; height: 80px" onpointerup="say(moves > 3)">Bin</div>
        <script>onpointermove = (event) => (self.moves += event.buttons)</script>""")
    assert await said("drag {Card} #bin") == ["true"]


async def test_an_item_is_dragged_by_its_handle_into_the_place_of_another(pilot, show):
    items = ["".join(f"<li id={name}><b class=handle>=</b>{name}" for name in names) for names in ("abc", "xyz")]
    await show(f"""<style>li {{height: 40px; user-select: none}}</style><ul>{items[0]}</ul><ul>{items[1]}</ul><script>
        onpointerdown = ({{target}}) => (self.held = target.matches(".handle") && target.parentNode);
        onpointerup = () => (self.held = null);
        onpointermove = ({{target, y}}) => {{
          const {{top, height}} = target.getBoundingClientRect();
          const side = y > top + height / 2 ? "after" : "before";
          if (self.held && target !== held && target.matches("li")) target[side](held);
        }}</script>""")
    await pilot("drag #a #b", "drag #b #y", "drag #z ul:first-of-type")
    order = "[...document.querySelectorAll('ul')].map((list) => [...list.children].map(({id}) => id).join(''))"
    assert await pilot(f"eval {order}") == '["acz", "xby"]'


async def test_a_drop_that_nothing_takes_fails(pilot, show):
    await show('<div draggable=true>Card</div><p id=wall style="margin-top: 200px">Wall</p>')
    assert "did not take" in await pilot.fails("drag {Card} #wall")


async def test_scroll_moves_the_page_and_reports_its_end(pilot, show):
    await show('<div style="height: 3000px; width: 3000px"></div>')
    assert "Scrolled down 500px" in await pilot("scroll down 500")
    assert "Scrolled right 40px" in await pilot("scroll right 40")
    assert await pilot("scroll up 100", "scroll left 10", "eval [scrollX, scrollY]") == "[30, 400]"
    assert "Nothing moved" in await pilot("scroll up", "scroll up")


PANE = 'id=pane onscroll="say(this.scrollTop)"><div style="height: 5000px">Long</div>'


@pytest.mark.parametrize(
    "html",
    [
        f'<p style="height: 3000px"></p><dialog style="height: 300px; width: 300px" {PANE}</dialog>'
        "<script>pane.showModal()</script>",
        f'<p style="height: 3000px"></p><div style="position: fixed; inset: 0">'
        f'<div style="height: 90px; width: 90px; margin: 110px 170px; overflow: auto" {PANE}</div></div>',
        f'<div><template shadowrootmode=closed><div style="height: 800px; overflow: auto" {PANE}</div></template>',
        """<iframe style="width: 100%; height: 800px"
           srcdoc="<body style='height: 5000px' onscroll='parent.eval(`say(${scrollY})`)'>"></iframe>""",
    ],
    ids=["modal", "small-overlay", "shadow", "frame"],
)
async def test_scroll_finds_the_pane(said, show, html):
    await show(html)
    assert await said("scroll down 200") == ["200"]


async def test_a_chat_scrolls_up_from_its_end(pilot, show):
    text = await show("""<div style="height: 600px; overflow: auto; display: flex; flex-direction: column-reverse">
        <div style="height: 1000px; flex: none">Messages</div></div>""")
    assert "400px above" in text
    assert await pilot("scroll up 100") == "Scrolled up 100px, with 300px to go."


async def test_scrolling_waits_for_the_rows_that_it_loads(pilot, show, site):
    site.pages["/slow"] = "Next rows"
    await show("""<p style="height: 2000px"></p><p id=end>End</p><script>new IntersectionObserver(async ([entry]) => {
        if (entry.isIntersecting) end.textContent = await (await fetch("/slow?ms=200")).text();
        }).observe(end)</script>""")
    assert "Next rows" in await pilot("scroll down 3000", "snapshot")
