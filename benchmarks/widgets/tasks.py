"""What a user would do with each library, and what the library's state or the written file must then hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

PEOPLE = ["Ada Berg", "Bruno Costa", "Chen Wei", "Dana Novak", "Emil Holm", "Farah Aziz"]
UPLOAD = {"name": "receipt.txt", "text": "Paid in full"}


@dataclass(frozen=True)
class Task:
    """`see PATTERN` must match a line of the snapshot. A value of `state` may be a test of the new and the old one."""

    name: str
    commands: list[str]
    state: dict[str, Any] = field(default_factory=dict)
    file: tuple[str, list[dict[str, str]]] | None = None
    output: str = ""  # the part of the state that the last command must print
    moves_rows: bool = False  # it scrolls, sorts or pages, so the next task needs the page anew
    page: str = ""  # if not the library's own


@dataclass(frozen=True)
class Library:
    title: str
    package: str
    tasks: list[Task]


def orders(count: int, weeks: int = 0) -> list[dict[str, str]]:
    """The rows of pages/shared/data.js, as they are shown."""
    amounts = {n: n * 37 % 1009 + 1 for n in range(1, count + 1)}
    return [
        {"Order": f"A-{n:04}", "Customer": PEOPLE[n % 6], "Zip": f"{n * 97 % 9000:05}"}
        | {"Note": "" if n % 3 else "Call first", "Amount": str(amount)}
        | {f"Week {week}": str(amount * week) for week in range(1, weeks + 1)}
        for n, amount in amounts.items()
    ]


def extracting(path: str, pages: int = 1, turn: str = "") -> list[str]:
    extract = f"extract {{Orders|Amount}} {path}"
    return [extract, *[f"click {turn}", f"{extract} --append"] * (pages - 1)]


def replaced(old: str, new: str) -> Callable[[str, str], bool]:
    return lambda now, before: old in before and now == before.replace(old, new)


SELECT = Task("select", ["select {Country} Norway"], {"country": "Norway"})
SELECTS = [
    SELECT,
    Task("select again", ["select {Country} Spain", "select {Country} Austria", "see Austria"], {"country": "Austria"}),
    Task("select several", ["select {Tags} Billing Export"], {"tags": ["Billing", "Export"]}),
]
SEARCH = Task("select by search", ["select {Owner} 'Dana Novak'"], {"owner": "Dana Novak"})
REMOTE = Task("select from a server", ["select {Account} 'Account 437'"], {"account": "Account 437"})
TOGGLES = [
    Task("checkbox", ["check {Accept terms}", "see Accept terms.* checked"], {"terms": True}),
    Task("switch", ["check {Email alerts}"], {"alerts": True}),
    Task("slider", ["fill {slider Discount|slider after Discount} 35"], {"discount": 35}),
]
RADIO = Task("radio", ["check {Express}"], {"shipping": "Express"})
MENU = Task("menu", ["click {Actions}", "click {Archive}"], {"action": "Archive"})
DIALOG = Task("dialog", ["click {Rename}", "fill {New name} Budget", "click {Save}"], {"name": "Budget"})
EDIT_ICON = Task("labelled icon", ["click {Edit}"], {"icon": lambda now, _: now in ("edit", "pencil")})
DATE_FIELD = Task(
    "date field",
    [
        "fill {spinbutton after Start date} 6",
        "fill {spinbutton Day|spinbutton dd} 17",
        "fill {spinbutton Year|spinbutton yyyy} 2027",
    ],
    {"start": "2027-06-17"},
)
READ_ROW = Task("read a row", [r"see \| A-0001 \|( @ \|| +\|)? Bruno Costa \| 00097 \|  \| 38 \|"])
TICK_ROW = Task("select a row", ["check {checkbox after A-0003}"], {"selected": ["A-0003"]})
CLICK_ROW = ["click {A-0003}", "see A-0003.* selected"]
SORT = ["click {Amount}", "see Amount.*ascending"]

MUI = [
    *(*SELECTS, SEARCH, *TOGGLES, RADIO, DATE_FIELD, MENU, DIALOG, EDIT_ICON, READ_ROW, TICK_ROW),
    Task("rating", ["check {4 Stars}"], {"rating": 4}),
    Task("date picker", ["click {Choose date}", "click {24}"], {"due": "2027-03-24"}),
    Task("tabs", ["click {History}", "see History.* selected"], {"tab": "History"}),
    Task("pagination", ["click {Go to page 3}", "see page 3.* current"], {"page": 3}),
    Task("sort", SORT, {"sort": [{"field": "amount", "sort": "asc"}]}, moves_rows=True),
    Task(
        "extract",
        extracting("mui.csv", 3, "{Go to next page after Rows per page}"),
        file=("mui.csv", orders(60)),
        moves_rows=True,
    ),
]
ANT_DESIGN = [
    *(*SELECTS, SEARCH, *TOGGLES, READ_ROW, TICK_ROW),
    Task("select among 500", ["select {Account} 'Account 437'"], {"account": "Account 437"}),
    Task("type a date", ["fill {Due date} 2027-06-17", "press Enter"], {"due": "2027-06-17"}),
    Task("pick a date", ["click {Due date}", "click {17}"], {"due": lambda now, _: str(now).endswith("-17")}),
    Task("tree", ["click {clickable after Finance}", "check {Payroll}"], {"teams": ["Payroll"]}),
    Task("upload", [f"upload {{Click or drag a file here}} {UPLOAD['name']}"], {"file": UPLOAD}),
    Task("right click", ["click {Quarterly report} --button right", "click {Archive}"], {"action": "Archive"}),
    Task("sort", SORT, {"sort": "ascend"}, moves_rows=True),
    Task("pagination", ["click {Page 3}", "see 3.* current", "see A-0021"], {"page": 3}, moves_rows=True),
    Task("extract", extracting("antd.xlsx", 5, "{Next Page}"), file=("antd.xlsx", orders(45)), moves_rows=True),
]
REACT_ARIA = [
    *(SELECT, SEARCH, *TOGGLES, RADIO, DATE_FIELD, MENU, READ_ROW),
    Task("extract", extracting("aria.json"), file=("aria.json", orders(8))),
    Task("select a row", CLICK_ROW, {"selected": ["A-0003"]}),
    Task("sort", SORT, {"sort": {"column": "amount", "direction": "ascending"}}),
]
SHOELACE = [
    *(*SELECTS, *TOGGLES, DIALOG, EDIT_ICON),
    Task("input", ["fill {Customer} 'Ada Berg'"], {"customer": "Ada Berg"}),
    Task("bare icon", ["click {Trash}"], {"icon": "trash"}),
]
PAGED, PANE = "ag-grid-paged", "--in {scrollable}"
AG_GRID = [
    *(READ_ROW, TICK_ROW),
    Task("sort", [*SORT, r"see \| 2 \|"], {"sort": ["amount asc"]}, moves_rows=True),
    Task(
        "scroll down",
        [f"scroll down 4200 {PANE}", "see A-0105"],
        {"firstRow": lambda now, _: now > 80},
        moves_rows=True,
    ),
    Task(
        "scroll right",
        [f"scroll right 2000 {PANE}", "see Week 8"],
        {"left": lambda now, _: now > 1000},
        moves_rows=True,
    ),
    Task(
        "edit a cell",
        ["find text 00291 click", "press ArrowRight Enter", "fill {textbox} Paid", "press Enter"],
        {"rows": lambda now, _: now[2][3] == "Paid"},
        moves_rows=True,
    ),
    Task("extract 1,000 rows", extracting("grid.xlsx"), file=("grid.xlsx", orders(1000, weeks=8)), moves_rows=True),
    Task("click a row", CLICK_ROW, {"selected": ["A-0003"]}, page=PAGED),
    Task("next page", ["click {Next Page}", "see A-0051"], {"page": 2}, moves_rows=True, page=PAGED),
    Task("extract pages", extracting("paged.csv", 3, "{Next Page}"), file=("paged.csv", orders(120)), page=PAGED),
]
SORTABLE = [
    Task("drag down", ["drag {Plan} {Test}"], {"steps": ["Build", "Test", "Plan", "Ship"]}),
    Task("drag up", ["drag {Ship} {Build}"], {"steps": ["Plan", "Ship", "Build", "Test"]}),
    Task(
        "drag by a handle",
        ["drag {Cost|draggable after Priorities} {Quality|draggable after Speed}"],
        {"priorities": ["Speed", "Quality", "Cost"]},
    ),
    Task(
        "drag to another list",
        ["drag {Book venue} {Pay rent}"],
        {"todo": ["Send invoice", "Order paper"], "done": lambda now, _: sorted(now) == ["Book venue", "Pay rent"]},
    ),
]


def rich_text(editor: str) -> list[Task]:
    to_end = [f"focus {editor}", "press Control+End"]
    return [
        Task("read the structure", ["see ## Spring meeting", "see - Bring your badge"]),
        Task("replace in bold", [f"replace {editor} '12 March' '19 March'"], {"text": replaced("12 M", "19 M")}),
        Task("replace in a list", [f"replace {editor} badge ticket"], {"text": replaced("badge", "ticket")}),
        Task("type at the caret", [*to_end, "keyboard type ' Thanks!'"], {"text": replaced("ice.", "ice. Thanks!")}),
        Task(
            "paste Markdown",
            [*to_end, "press Enter", f"paste {editor} '## Travel\n\n- By **train**\n- By bus' --markdown"],
            {"text": lambda now, before: now.startswith(before) and _is_travel(now.removeprefix(before))},
        ),
        Task(
            "paste HTML",
            [*to_end, f"paste {editor} '<em>Soon</em>' --html"],
            {"text": replaced("ice.", "ice.<em>Soon</em>")},
        ),
        Task("fill", [f"fill {editor} Cancelled"], {"text": lambda now, _: now in _CANCELLED}),
    ]


_CANCELLED = ("<p>Cancelled</p>", "<h2>Cancelled</h2>")


def _is_travel(html: str) -> bool:
    bare = html.replace("<p>", "").replace("</p>", "").replace("&nbsp;", "")
    return bare == "<h2>Travel</h2><ul><li>By <strong>train</strong></li><li>By bus</li></ul>"


CODE = [
    Task("read it all", ["get value {Settings}"], output="text"),
    Task(
        "replace in view",
        ["replace {Settings} 'limit_4 = 40' 'limit_4 = 45'"],
        {"text": replaced("_4 = 40", "_4 = 45")},
    ),
    Task("replace far down", ["replace {Settings} '= 2870' '= 1'"], {"text": replaced("= 2870", "= 1")}),
    Task("replace all", ["replace {Settings} section part --all"], {"text": replaced("section", "part")}),
    Task(
        "type at the caret",
        ["focus {Settings}", "press Control+End Backspace", "keyboard type 7"],
        {"text": replaced("= 3000", "= 3007")},
    ),
    Task("fill", ["fill {Settings} '[main]\n  port = 81\nend'"], {"text": "[main]\n  port = 81\nend"}),
]

LIBRARIES = {
    "mui": Library("MUI", "@mui/material", MUI),
    "antd": Library("Ant Design", "antd", ANT_DESIGN),
    "react-aria": Library("React Aria", "react-aria-components", REACT_ARIA),
    "react-select": Library("react-select", "react-select", [*SELECTS, REMOTE]),
    "select2": Library("Select2", "select2", [*SELECTS, REMOTE]),
    "shoelace": Library("Shoelace", "@shoelace-style/shoelace", SHOELACE),
    "ag-grid": Library("AG Grid", "ag-grid-community", AG_GRID),
    "sortable": Library("SortableJS", "sortablejs", SORTABLE),
    "tinymce": Library("TinyMCE", "tinymce", rich_text("{textbox Rich Text Area|textbox Article}")),
    "prosemirror": Library("ProseMirror", "prosemirror-view", rich_text("{Article}")),
    "codemirror": Library("CodeMirror", "codemirror", CODE),
    "monaco": Library("Monaco", "monaco-editor", CODE),
}
