import json
import re

from agentcore.browser.reading.table_rows import Readings, Row
from agentcore.security.secrets import Secret
from tests.support.pilot import act

HIDDEN = "position:absolute;width:1px;height:1px;overflow:hidden"
KINDS = {
    "spans": (
        "<table><thead><tr><th rowspan=2>Town<th colspan=2>Sales<tr><th>Q1<th>Q2 ▲</thead>"
        "<tr><td rowspan=2>Hull<td>1<td>2<tr><td colspan=2>closed<tr hidden><td>x<td>x<td>x"
        "<tfoot><tr><td colspan=3><a href=?2>Next</a></table>",
        [{"Town": "Hull", "Sales Q1": "1", "Sales Q2": "2"}, {"Town": "Hull", "Sales Q1": "closed", "Sales Q2": ""}],
    ),
    "cells": (
        "<table><tr><th><input type=checkbox><th>Who<th hidden>Id<th>Paid<th>Count<th>Note<th>Pin<th>State"
        f"<tr><td><input type=checkbox><td><a href=/1>Ann</a>, Bo<span style='{HIDDEN}'>open</span><td hidden>7"
        "<td><input type=checkbox checked><td><input value=007><td>one<br>two<td><input type=password value=abc>"
        "<td><img alt=Late></table>",
        [{"Who": "Ann, Bo", "Paid": "yes", "Count": "007", "Note": "one\ntwo", "Pin": "••••••••", "State": "Late"}],
    ),
    "fonts": (
        "<style>#fonts b::before{content:'Due'}</style><table><tr><th>A<th>B<th>C<th>D<tr>"
        "<td><i style='font-family:Material Icons'>delete</i>1<b style='font-family:icomoon'></b>"
        "<td style='font-family:FontAwesome'>Paid<td style='font-family:Arial,Material Icons'>2 <b></b>"
        "<td><b style='font-family:Lexicon'></b></table>",
        [{"A": "1", "B": "Paid", "C": "2 Due", "D": "Due"}],
    ),
    "split": (
        "<div><table><tr><th>A<th>B</table></div><div><table><tr><td>1<td><table><tr><td>2<td>3</table></table></div>",
        [{"A": "1", "B": "2 3"}],
    ),
    "wide": ("<table><tr><th>A<th colspan=100>B<tr><td>1<td colspan=100>2</table>", [{"A": "1", "B": "2"}]),
    "cards": (
        "<div class=card><h3 class=title>Lamp</h3><span class=price>9</span></div>"
        "<div class='card new'><h3 class=title>Oil</h3><i class=badge>New</i><span class=price>2</span></div>"
        "<div class=card><h3 class=title>Wick</h3></div>",
        [
            {"title": "Lamp", "badge": "", "price": "9"},
            {"title": "Oil", "badge": "New", "price": "2"},
            {"title": "Wick", "badge": "", "price": ""},
        ],
    ),
    "list": ("<ul><li>One <b>bold</b><li>One <b>bold</b><li><a href=/2>Two</a></ul>", [["One bold"]] * 2 + [["Two"]]),
    "terms": ("<dl><dt>Size<dd>9<dt>Tags<dd>a<dd>b</dl>", [["Size", "9"], ["Tags", "a"], ["Tags", "b"]]),
}

# Draws only the cells in view, out of order, with the first column pinned in an element of its own.
VIRTUAL_GRID = """<div id=grid role=grid aria-rowcount=41 aria-colcount=8>
<div id=pane style="width:400px;height:300px;overflow:auto">
<div id=all style="position:relative;width:800px;height:1230px">
</div></div></div><script>
const cell = (r, c) => `<div role=${r ? "gridcell" : "columnheader"} aria-colindex=${c + 1}
  style="position:absolute;left:${c * 100}px">${r ? `0${r}.${c}` : `C${c}`}</div>`;
const row = (r, columns) => `<div role=row aria-rowindex=${r + 1} style="position:absolute;top:${r * 30}px;height:30px">
  ${columns.map((c) => cell(r, c)).join("")}</div>`;
const range = (from, count, end) => [...Array(count).keys()].map((n) => from + n).filter((n) => n > 0 && n < end);
function draw() {
  const rows = [0, ...range(Math.floor(pane.scrollTop / 30), 11, 41)].reverse();
  all.innerHTML = rows.map((r) => row(r, range(Math.floor(pane.scrollLeft / 100), 5, 8)) + row(r, [0])).join("");
}
pane.onscroll = draw; pane.scrollTop = 330; draw();
</script>"""

# Has no numbers on its items, repeats its texts, and loads its second half from the server.
VIRTUAL_LIST = """<div id=feed style="height:200px;overflow:auto"><div id=items style="position:relative;height:400px">
</div></div><script>
let count = 20;
function paint() {
  const first = Math.floor(feed.scrollTop / 20);
  items.innerHTML = [...Array(11).keys()].map((n) => first + n).filter((n) => n < count)
    .map((n) => `<div style="position:absolute;top:${n * 20}px;height:20px">Item ${n >> 1}</div>`).join("");
  if (first >= 10 && count === 20) fetch("/more").then(() => { count = 40; items.style.height = "800px"; paint(); });
}
feed.onscroll = paint; paint();
</script>"""


async def extracted(pilot, target):
    await pilot(f"extract {target} rows.json")
    return json.loads(pilot.workspace.existing("rows.json").read_text())


async def test_each_kind_of_table_and_list(pilot, visit):
    await visit("".join(f"<section id={name}>{html}</section>" for name, (html, _) in KINDS.items()) + "<p id=p>No</p>")
    found = {name: await extracted(pilot, f"#{name}") for name in KINDS}
    assert found == {name: expected for name, (_, expected) in KINDS.items()}
    assert await extracted(pilot, "{Ann}") == found["cells"]
    assert await extracted(pilot, "{Two}") == found["list"]
    assert await extracted(pilot, "'#split th'") == found["split"]
    assert ".csv, .xlsx or .json" in await pilot.fails("extract #list rows.pdf", 2)


async def test_what_is_not_drawn_is_scrolled_to(pilot, visit):
    await visit(VIRTUAL_GRID + VIRTUAL_LIST)
    assert await extracted(pilot, "#grid") == [{f"C{c}": f"0{r}.{c}" for c in range(8)} for r in range(1, 41)]
    page = await pilot("snapshot")
    assert "| C0 | C1 | C2 | C3 | C4 |\n| 011.0 | 011.1 | 011.2 | 011.3 | 011.4 |\n| 012.0 |" in page
    assert "[12 of the grid's 41 rows are drawn]" in page
    assert await extracted(pilot, "#feed") == [[f"Item {number // 2}"] for number in range(40)]


async def test_the_agent_hands_over_two_pages_that_it_never_read(pilot, site):
    pilot.host.stored_secrets = [Secret("key", "s3cr3t-value", ["127.0.0.1"])]
    nav = (
        "<nav><ul><li>Home<li>Shop<li>Help</ul></nav><table><tr><td>Other<td>table<tr><td>a<td>b<tr><td>c<td>d</table>"
    )
    site.page(f"{nav}<table><tr><th>Code<th>Note<tr><td>02<td>s3cr3t-value</table>", "/2")
    first = site.page(f"{nav}<table><tr><th>Code<th>Note<tr><td>01<td>=1+1</table><a href=/2>Next</a>")
    add = act("extract", path="out.csv", containing="code", append=True)
    steps = [act("navigate", url=first), add, act("click", ref="Next"), add, add]
    await pilot.task(f"Export {first}", *steps, act("done", files=["out.csv"]))
    lines = pilot.workspace.existing("out.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["Code,Note", "01,'=1+1", "02,{{secret:key}}", "02,{{secret:key}}"]
    results = [step.result for step in pilot.host.of_type("step") if "out.csv" in step.summary]
    assert [re.search(r"(\d) rows?", each)[1] for each in results] == ["1", "2", "3"]
    assert ["has them twice" in each for each in results] == [False, False, True]


async def test_the_agent_writes_files_but_no_page(pilot):
    await pilot.task(
        "Take notes",
        act("write_file", path="a.json", rows=[{"Zip": "02134", "Count": 3}, {"Zip": None, "Late": True}]),
        act("write_file", path="a.csv", text='a;b\n=1;"x, -y"'),
        act("write_file", path="a.md", text="# é\n"),
        act("write_file", path="a.md", text="more", append=True),
        *(act("write_file", path=f"a.{suffix}", text="<script>0</script>") for suffix in ("HTML", "svg")),
        act("done"),
    )
    files = {file.name: file.read_text("utf-8-sig") for file in pilot.workspace.folder.iterdir()}
    records = [{"Zip": "02134", "Count": "3", "Late": ""}, {"Zip": "", "Count": "", "Late": "true"}]
    assert json.loads(files.pop("a.json")) == records
    assert files == {"a.csv": "a;b\n'=1;x, -y\n", "a.md": "# é\nmore"}


def test_readings_join_although_offsets_shift_and_rows_load_late():
    readings = Readings()
    readings.add([Row({1: text}, offset=20 * at) for at, text in enumerate("abb")])
    readings.add([Row({1: text}, offset=27 + 20 * at) for at, text in enumerate("bbc")])
    assert readings.table().rows == [["a"], ["b"], ["b"], ["c"]]
    readings = Readings()
    readings.add([Row({1: "a"}, index=1), Row({1: ""}, index=2)])
    readings.add([Row({1: "b"}, index=2), Row({1: "e"}, index=5)])
    assert (readings.table().rows, readings.missing) == ([["a"], ["b"], ["e"]], 2)
