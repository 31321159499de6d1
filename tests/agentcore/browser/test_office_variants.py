"""Less common ways in which pages draw tables, name controls and take input."""

import json

# `draw` shows ten of 25 rows. One list goes three times as far as the wheel, and the other draws late.
LISTS = """<style>li { height: 30px } ul { height: 300px; margin: 0 }</style>
  <ul id=wheeled style="overflow:hidden"></ul>
  <div id=pane style="height:300px;overflow:auto"><ul id=late style="height:750px;position:relative"></ul></div>
  <iframe srcdoc="<style>td::after{content:' EUR'}</style><table><tr><th>Sum<tr><td>5</table>"></iframe><script>
  const draw = (list, y, style) => list.innerHTML = Array.from({length: 10}, (_, at) => Math.floor(y / 30) + at)
    .map((row) => `<li style="${style}top:${row * 30}px">Bin ${row}`).join("");
  let y = 90;
  wheeled.onwheel = ({deltaY}) => draw(wheeled, y = Math.max(0, Math.min(450, y + 3 * deltaY)), "");
  const drawLate = () => draw(late, pane.scrollTop, "position:absolute;");
  pane.onscroll = () => setTimeout(drawLate, 60);
  draw(wheeled, y, ""); drawLate()</script>"""

SHOWN = """<style>[role=row] { display: flex } body { counter-reset: step }
    h2::before { counter-increment: step; content: "Step " counter(step) ": " }
    .needed::after { content: " (required)" } .town::before { content: "Town" }</style>
  <h2>Pay</h2><h2>Ship</h2><label class=needed>Name <input></label> <label><span class=town></span><input></label>
  <table><tr><th aria-sort=descending>A<th>B<th>C<tr><td colspan=2>wide<td>1</table>
  <div role=grid><div role=row><p role=gridcell aria-colindex=1>a<p role=gridcell aria-colindex=2>b</div>
    <div role=row><p role=gridcell aria-colindex=1>gap<p role=gridcell aria-colindex=3>2</div></div>
  <div role=grid><div role=row><template shadowrootmode=open>
    <p role=gridcell>in<p role=gridcell>shadow</template></div></div>
  <div><div class=cm-gutters aria-hidden=true>1 2</div><div contenteditable role=textbox>code</div></div>
  <button class="ui button"><i class="paperclip icon"></i></button> <button class=toolbar-bold></button>
  <div id=opener style="cursor:pointer">Red<ul hidden><li>Blue</ul></div>
  <p><span data-order=buy>Buy one</span></p><p>Drop files here</p><script>
  document.getElementById("opener").onclick = (event) => event.target.matches("li");
  document.onclick = (event) => event.target.getAttribute("data-order");
  document.ondrop = () => {}</script>"""


async def test_extract_reads_lists_that_move_by_wheel_or_draw_late_and_text_from_css(pilot, visit):
    await visit(LISTS)
    for target in ("#wheeled", "#late"):
        await pilot(f"extract '{target}' bins.csv")
        assert pilot.workspace.existing("bins.csv").read_text("utf-8-sig").splitlines() == [
            f"Bin {row}" for row in range(25)
        ]
    await pilot("extract iframe sums.json")
    assert json.loads(pilot.workspace.existing("sums.json").read_text()) == [{"Sum": "5 EUR"}]


async def test_what_a_snapshot_shows(pilot, visit):
    page = await visit(SHOWN)
    texts = ["Step 2: Ship", "(required)", "| wide |  | 1 |", "| gap |  | 2 |", "| in | shadow |"]
    assert [text for text in texts if text not in page] == []
    controls = await pilot("snapshot -i")
    names = ['[textbox] "Town"', '"A" sorted descending', '"paperclip"', '"toolbar bold"', '"Red"', '"Buy one"']
    assert [name for name in [*names, '[dropzone] "Drop files here"'] if name not in controls] == []
    assert '"1 2"' not in controls
    assert await pilot("get text h2") == "Step 1: Pay"


async def test_input_for_what_is_no_field_or_has_no_place(pilot, show, said):
    await show("""<div id=sheet tabindex=0 onpaste="say(event.clipboardData.getData('text')); return false">Sheet</div>
        <p id=plain>Plain</p><canvas onwheel="say('zoom'); return false"><button onclick="say('next')">Next</button>
        </canvas><p style="height:3000px"></p>""")
    assert await said("paste #sheet 12", "click {Next}", "hover canvas", "scroll down 50") == ["12", "next", "zoom"]
    assert "takes no text" in await pilot.fails("paste #plain 12")
