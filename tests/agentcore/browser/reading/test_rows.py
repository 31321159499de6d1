import re

import pytest

from agentcore.browser.reading.snapshot import View, search_snapshot, take_snapshot
from tests.agentcore.browser.reading.test_snapshot import lines

LONG = "Lamp oil, " * 15 + "wicks"
ROWS = {
    "links and buttons": (
        "<tr><td><input type=checkbox aria-label=Pick><th><a href=/1>Tea</a><td>3"
        "<td><button>Edit</button> <a href=/x>Drop</a>",
        ["| @ | @ | 3 | @ @ |", '[checkbox] "Pick" unchecked', '[link] "Tea"', '[button] "Edit"', '[link] "Drop"'],
    ),
    "a link in a sentence": (
        "<tr><td>Sold by <a href=/1>Ann</a> today<td>3 @ 4 | a@b.example",
        ["| Sold by @ today | 3 (at) 4 ¦ a@b.example |", '[link] "Ann"'],
    ),
    "a field": (
        "<tr><td>Tea<td><input aria-label=Count value=12>",
        ["| Tea | @ |", '[textbox] "Count" value="12"'],
    ),
    "a header that sorts": (
        "<tr><th><a href=?o=1>Item</a><th>Price",
        ["| Item | Price |", '[link] "Item"'],
    ),
    "a sort order that only a class tells": (
        "<tr><th class='id desc'><a href=?o=1>Id</a><th class=desc>Description",
        ["| Id (sorted descending) | Description |", '[link] "Id"'],
    ),
    "a name that is not the text": (
        "<tr><td><a href=/1 aria-label=Open>Tea</a><td>3",
        ["| @ Tea | 3 |", '[link] "Open"'],
    ),
    "a long link": (f"<tr><td><a href=/1>{LONG}</a><td>3", ["| @ | 3 |", f'[link] "{LONG}"']),
    "a clickable row": (
        "<tr onclick=0><td>Tea<td><td>3<td><button>Edit</button>",
        ['[clickable] "| Tea |  | 3 | @ |"', '[button] "Edit"'],
    ),
    "a long clickable row": (f"<tr onclick=0><td>{LONG}<td>3", [f'[clickable] "| {LONG} | 3 |"']),
    "a table in a cell": (
        "<tr><td>Box<td><table><tr><td><a href=/1>Tea</a><td>3</table><td><button>Edit</button>",
        ["| Box | @ ¦ 3 | @ |", '[link] "Tea"', '[button] "Edit"'],
    ),
    "a form": (
        "<tr><th>Town<td><input value=Hull><td><label for=z>Zip</label><td><input id=z value=H1>",
        ['[textbox] "Town" value="Hull"', '[textbox] "Zip" value="H1"'],
    ),
}
OTHERS = {
    "a grid": (
        "<div role=row><div role=gridcell><a href=/1>Tea</a></div><div role=gridcell>3</div></div>",
        ["| @ | 3 |", '[link] "Tea"'],
    ),
    "a grid with wrappers, an empty cell, and rows out of order": (
        "<div role=grid style='position:relative;height:60px'><style>.r,.r>p{display:flex;margin:0}</style>"
        "<div role=row class=r style='position:absolute;top:40px' aria-selected=true aria-label='Press SPACE'>"
        "<p><b role=gridcell>Tea</b><p><b role=gridcell style='overflow:hidden'></b><b role=gridcell>3</b></div>"
        "<div role=row class=r style='position:absolute;top:20px' aria-selected=false>"
        "<p><b role=gridcell>Oil</b><p><b role=gridcell><a href=/1>Map</a></b><b role=gridcell>9</b></div>"
        "<div role=row class=r><b role=columnheader aria-sort=ascending>Item</b><b role=columnheader>Place</b>"
        "<b role=columnheader aria-sort=none>Count</b></div></div>",
        [
            "| Item (sorted ascending) | Place | Count |",
            '[clickable] "Item"',
            '[clickable] "Count"',
            '[clickable] "| Oil | @ | 9 |"',
            '[link] "Map"',
            '[clickable] "| Tea |  | 3 |" selected',
        ],
    ),
    "a card": (
        "<ul><li onclick=0><p>Invoice 7<p>paid</p><button>Void</button></ul>",
        ['[clickable] "Invoice 7 paid"', '[button] "Void"'],
    ),
    "a card whose name loses the raised cents": (
        "<div onclick=0>Tea 19<sup>99</sup> <button>Buy</button></div>",
        ['[clickable] "Tea 19 99"', "Tea 19^99", '[button] "Buy"'],
    ),
}
CASES = {name: (f"<table>{row}</table>", expected) for name, (row, expected) in ROWS.items()} | OTHERS


async def test_a_text_stands_once(visit):
    text = await visit("<p>Next</p>".join(html for html, _ in CASES.values()))
    found = [part.splitlines() for part in "\n".join(lines(text)).split("\nNext\n")]
    assert dict(zip(CASES, found, strict=True)) == {name: expected for name, (_, expected) in CASES.items()}


async def test_a_row_keeps_the_text_of_a_control_that_is_left_out(pilot, visit):
    await visit("<table><tr><td>Tea<td><form><button>Buy</button></form></table>")
    assert lines(await pilot("snapshot -d 1")) == ["| Tea | Buy |"]


async def test_an_unfolded_row_keeps_a_phrase_whole(pilot, visit):
    await visit("<table><tr><td>Sold by <a href=/1>Ann</a> today<td>3</table>")
    assert "Sold by Ann today" in await take_snapshot(pilot.session.browser.tabs.current, View(unfolded=True))


@pytest.mark.parametrize("row", ["<tr>", "<tr onclick=0>"])
async def test_a_search_gives_the_whole_row_to_act_on(said, show, row):
    cells = (
        "<td><a href=/{0}>Item {0}</a><td>note {0}<td><button>Edit</button><button onclick='say({0})'>Delete</button>"
    )
    page = await show("<table>" + "".join(row + cells.format(number) for number in range(7)) + "</table>")
    found = search_snapshot(page, "ITEM 3")
    assert re.findall(r"note (\d)", found) == ["2", "3", "4"]
    assert found.splitlines()[1:] == search_snapshot(page, "note 3").splitlines()[1:]
    delete = re.search(r'(@e\w+) \[button\] "Delete"', found.partition("note 3")[2])[1]
    assert await said(f"click {delete}") == ["3"]


def test_a_control_after_a_table_is_no_part_of_its_last_row():
    page = '| Tea | @ |\n@eaaaaaa [button] "Edit"\n@ebbbbbb [button] "Pay"\n@ecccccc [button] "Leave"'
    assert search_snapshot(page, "tea").splitlines() == ["1 lines match.", *page.splitlines()[:3]]
