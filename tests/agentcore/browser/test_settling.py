import pytest

from tests.support.site import Answer, redirect


@pytest.mark.parametrize(
    "script",
    [
        "fetch('/slow?ms=300').then(() => say(1))",
        "setTimeout(() => say(1), 400)",
        "setTimeout(() => fetch('/slow?ms=100').then(() => setTimeout(() => fetch('/').then(() => say(1)), 100)), 100)",
        "const x = new XMLHttpRequest(); x.open('POST', '/slow?ms=200'); x.onload = () => say(1); x.send()",
        "requestAnimationFrame(() => requestAnimationFrame(() => say(1)))",
        "this.animate({translate: '90px'}, 400).finished.then(() => say(1))",
        "import('/late.js')",
        "document.startViewTransition(() => say(1))",
        "const c = new MessageChannel(); c.port1.onmessage = () => say(1); c.port2.postMessage(0)",
    ],
    ids=["fetch", "timer", "chain", "xhr", "frames", "animation", "module", "view-transition", "message"],
)
async def test_a_click_waits_for_what_it_started(pilot, show, site, script):
    site.pages["/late.js"] = "say(1)"
    await show(f'<button onclick="{script}">Go</button>')
    assert "\n1;\n" in await pilot("click button", "snapshot")


async def test_a_click_waits_for_a_worker_to_answer(said, show, site):
    site.pages["/worker.js"] = "onmessage = () => setTimeout(() => postMessage('answer'), 100); postMessage('ready')"
    await show("""<button onclick="worker.postMessage(0)">Go</button>
        <script>const worker = new Worker("/worker.js"); worker.onmessage = ({data}) => say(data)</script>""")
    assert await said("wait --text ready", "click button") == ["ready", "answer"]


async def test_a_debounced_search_has_drawn_its_result(said, show):
    await show(
        """<input oninput="clearTimeout(self.t);
        t = setTimeout(() => fetch('/slow?ms=150').then(() => say(value)), 500)">"""
    )
    assert await said("fill input tea", "type input pot") == ["tea", "teapot"]


async def test_a_page_that_draws_itself_from_a_request_is_complete(show):
    assert "Ready" in await show("<script>fetch('/slow?ms=200').then(() => say('Ready'))</script>")


async def test_a_page_that_is_written_over_after_loading(show):
    assert "Rewritten" in await show("<script>fetch('/slow?ms=100').then(() => document.write('Rewritten'))</script>")


async def test_earlier_requests_streams_and_long_timers_are_not_waited_for(pilot, said, show, site):
    await show("""<img src=/hang><button id=poll onclick="fetch('/hang')">Poll</button>
        <button id=go onclick="setTimeout(() => say('late'), 9000); new EventSource('/hang')">Go</button>""")
    assert f"Still loading: GET {site.url}/hang" in await pilot("click #poll")
    assert "Still loading" not in await pilot("click #go")
    assert await said() == []


async def test_a_page_that_never_rests_can_be_worked(said, show):
    await show("""<p id=clock></p><button onclick="say(1)">Go</button><script>
        (function tick() { clock.textContent = Date.now(); requestAnimationFrame(tick) })();
        (function poll() { fetch("/slow?ms=20").then(() => setTimeout(poll, 10)) })()</script>""")
    assert await said("click button", "click button") == ["1", "1"]


async def test_a_click_follows_redirects_of_every_kind(pilot, visit, site):
    site.pages["/a"] = redirect("/b")
    site.page('<meta http-equiv=refresh content="0; url=/c">', "/b")
    site.page("<script>setTimeout(() => location.replace('$OTHER/d'), 100)</script>", "/c")
    site.page("Arrived", "/d")
    await visit("<a href=/a>Go</a>")
    assert "Arrived" in await pilot("click {Go}", "snapshot")


async def test_a_slow_navigation_is_reported_and_then_arrives(pilot, visit, site):
    site.page("Arrived", "/hang")
    await visit("<a href=/hang>Go</a>")
    assert "Still loading" in await pilot("click {Go}")
    site.release.set()
    assert "Arrived" in await pilot("snapshot")


async def test_a_slow_frame_does_not_hold_up_the_page(pilot, said, show):
    await show("""<iframe src=$OTHER/hang></iframe><select onchange="selectedIndex = 0"><option>A<option>B</select>""")
    assert "put the earlier choice back" in await pilot.fails("select select B")
    assert "At " in await pilot("reload")


async def test_a_script_that_never_comes_leaves_the_page_readable(pilot, site):
    assert "Still loading" in await pilot(f"open {site.page('<p>Above</p><script src=/hang></script>')}")
    assert "Above" in await pilot("snapshot")


async def test_an_answer_with_no_content_leaves_the_page(pilot, visit, site):
    site.pages["/none"] = Answer("", 204)
    await visit("<a href=/none>Go</a>")
    assert '"Go"' in await pilot("click {Go}", "snapshot")


async def test_a_click_that_ends_on_an_error_page_says_so(pilot, visit, site):
    site.pages["/loop"] = redirect("/loop")
    await visit("<a href=/loop>Go</a>")
    assert "ERR_TOO_MANY_REDIRECTS" in await pilot("click {Go}")


async def test_an_animation_in_a_shadow_tree_is_waited_for(pilot, visit):
    await visit("""<button onclick="panel.animate({opacity: [0, 0]}, 400); panel.hidden = false">Open</button>
        <div id=host></div><script>host.attachShadow({mode: "open"}).innerHTML = "<p hidden>Arrived</p>";
        const panel = host.shadowRoot.firstChild</script>""")
    assert "Arrived" in await pilot("click {Open}", "snapshot")


async def test_a_page_keeps_its_own_answer_and_its_own_failure(pilot, show, site):
    site.pages["/word"] = "lamp"
    await show("""<script>onunhandledrejection = ({reason}) => say(reason.name)</script>
        <button id=read onclick="fetch('/word').then(async (it) => say(`${it.bodyUsed} ${await it.text()}`))">1</button>
        <button id=fail onclick="fetch('/word', {signal: AbortSignal.abort()})">2</button>""")
    assert "false lamp;" in await pilot("click #read", "snapshot")
    assert "AbortError;" in await pilot("click #fail", "wait --text AbortError", "snapshot")
