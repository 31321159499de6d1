"""Which pane a scroll moves, and lists that only a wheel moves."""

from tests.support.pilot import act

PANES = """<div id=wrap><div id=side style="height:200px;width:200px;overflow:auto"><button>Entry</button>
  <p style="height:900px"></p></div></div><p style="height:5000px"></p>"""
PLACES = "eval [side.scrollTop, scrollY]"
# It moves by one row a turn, and lets the browser have the wheel too.
STEPPING = """<div id=bins style="height:100px;overflow:hidden" onwheel="draw(Math.sign(event.deltaY))"></div><script>
  let first = 0;
  function draw(by) {
    first = Math.max(0, Math.min(4, first + by));
    bins.innerHTML = [0, 1, 2, 3, 4].map((at) => `<div style="height:20px">Bin ${first + at}</div>`).join("");
  }
  draw(0)</script>"""


async def test_a_command_scrolls_under_the_pointer_and_a_model_only_after_a_hover(pilot, visit):
    await visit(PANES)
    assert "in the pane under the pointer" in await pilot("click button", "scroll down 10")
    assert await pilot("scroll down 5 --in #wrap", PLACES) == "[15, 0]"
    await pilot("scroll up")
    scroll = act("scroll", pixels=4)
    steps = act("click", ref="Entry"), scroll, act("hover", ref="Entry"), scroll, act("done", output="Read")
    await pilot.task("Read on", *steps)
    assert await pilot(PLACES) == "[4, 4]"
    assert "Nothing moved" in await pilot("scroll down 9000 --in #side", "scroll down --in #side")
    assert await pilot("scroll down 10", "eval scrollY") == "14"


async def test_a_list_that_listens_to_the_wheel(pilot, visit):
    await visit(f'{STEPPING}<p id=rest style="height:5000px"></p>')
    assert await pilot("scroll down 40 --in #bins") == "Scrolled down 40px."
    assert "Nothing moved" in await pilot("scroll down 500 --in #bins", "scroll down --in #bins")
    assert await pilot("eval [first, scrollY]") == "[4, 0]"
    await pilot("eval rest.remove()")
    assert await pilot("scroll up 500") == "Scrolled up 80px."
    assert "Nothing moved" in await pilot("scroll up")


async def test_a_wheel_changes_no_number_and_zooms_no_map(pilot, show, said):
    await show("""<div style="overflow:hidden"><p>One<p>Two<p>Three<br><input type=number onwheel="say('spun')"></div>
        <div id=area style="height:200px;overflow:hidden;cursor:grab" onwheel="say('zoomed')"><p>Hull<p>York<p>Ely</div>
        <div><p>Four<p>Five<p>Six<div id=chart style="height:200px" onwheel="say('zoomed')">Sales</div></div>
        <p style="height:5000px"></p>""")
    for pointing in ("fill input 5", "hover #area", "hover #chart"):
        assert await said(pointing, "scroll down 10") == []
    assert await pilot("eval [document.querySelector('input').value, scrollY]") == '["5", 30]'
