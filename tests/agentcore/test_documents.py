import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from PIL import Image

from agentcore.documents import read_part
from agentcore.errors import ActionError

ROWS = "Name;Stadt;Betrag\r\nJürgen Müller;Köln;12,50\r\nÖzlem Süß;Düsseldorf;7,00\r\nBjörn Weiß;Nürnberg;3,10\r\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="file", part=1):
        (tmp_path / name).write_bytes(content)
        return read_part(tmp_path / name, part)

    return read


def saved(save, *arguments):
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_spreadsheets_save_it(read, encoding):
    part = read(ROWS.encode(encoding), "a.csv")
    assert part.text.splitlines() == [f"| {row.replace(';', ' | ')} |" for row in ROWS.splitlines()]
    assert ("read as Windows-1252" in part.heading) == (encoding == "cp1252")


def test_a_long_csv_comes_in_parts_that_each_have_the_header(read):
    rows = [f"{number},row {number}" for number in range(3000)]
    content = "\n".join(["id,name", *rows]).encode()
    count = int(read(content, "a.csv").heading.split()[-1])
    parts = [read(content, "a.csv", part).text.splitlines() for part in range(1, count + 1)]
    assert count > 1
    assert all(part[0] == "| id | name |" for part in parts)
    assert [row for part in parts for row in part[1:]] == [f"| {row.replace(',', ' | ')} |" for row in rows]
    with pytest.raises(ActionError, match=f"The last is {count}"):
        read(content, "a.csv", count + 1)


def test_a_workbook(read):
    workbook = openpyxl.Workbook()
    for row in (["Item", None, "Due"], [], ["Lamp\noil", 0.1 + 0.2, datetime.date(2026, 3, 31)]):
        workbook.active.append(row)
    workbook.create_sheet("Notes")["B2"] = 7
    assert read(saved(workbook.save)).text.splitlines() == [
        "# Sheet: Sheet",
        "| Item |  | Due |",
        "| Lamp oil | 0.3 | 2026-03-31 |",
        "# Sheet: Notes",
        "|  | 7 |",
    ]


async def test_a_pdf_by_the_page(pilot, visit):
    await visit("<p>The first page has a few words.<p style='break-before:page'>Invoice total: 48.50 euros.")
    await pilot("pdf a.pdf")
    part = read_part(pilot.workspace.existing("a.pdf"), 2)
    assert (part.heading, part.text.strip(), part.picture) == ("Part 2 of 2", "Invoice total: 48.50 euros.", None)


@pytest.mark.parametrize("kind", ["PDF", "PNG"])
def test_a_scan_is_shown_as_a_picture(read, kind):
    picture = read(saved(Image.new("RGB", (3000, 2000), "red").save, kind)).picture
    with Image.open(io.BytesIO(picture)) as image:
        assert image.width in (1600, 1601)
        assert image.getpixel((50, 50))[0] > 240 > image.getpixel((50, 50))[1]


def archive(buffer):
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("a.txt", "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7\nand nothing more", "damaged"),
        (saved(archive), "not an XLSX"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as XLSX"),
        (bytes(range(256)) * 20, "not text"),
        (b"a line\n" * 800_000, "the limit"),
    ],
    ids=["pdf", "zip", "xls", "binary", "long"],
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(ActionError, match=cause):
        read(content)


def test_cells_read_as_a_person_sees_them(read):
    sheet = (workbook := openpyxl.Workbook()).active
    rows = [
        ["Zip", "Share", "Cost", "Total"],
        [2134, 0.15, 9, "=B2*2"],
        ["North", 4111111111111111, 8, "#DIV/0!"],
        [None, datetime.datetime(2026, 3, 1, 9, 30), None, True],
        ["a|b", 1.5, None, -1234.5],
        ["Sum"],
    ]
    for row in rows:
        sheet.append(row)
    for cell, style in {"A2": "00000", "B2": "0%", "B5": "h:mm", "D5": '"$"#,##0.00_);("$"#,##0.00)'}.items():
        sheet[cell].number_format = style
    sheet.merge_cells("A3:A4")
    sheet.merge_cells("A6:B6")
    sheet.row_dimensions[5].hidden = sheet.column_dimensions["C"].hidden = True
    workbook.create_sheet("Rates").sheet_state = "veryHidden"
    assert read(saved(workbook.save)).text.splitlines() == [
        "# Sheet: Sheet",
        "| Zip | Share | (hidden column) Cost | Total |",
        "| 02134 | 15% | (hidden column) 9 | (formula with no saved value: =B2*2) |",
        "| North | 4111111111111111 | (hidden column) 8 | (error #DIV/0!) |",
        "| (merged with above: North) | 2026-03-01 09:30 |  | TRUE |",
        r"(hidden row) | a\|b | 12:00 |  | ($1,234.50) |",
        "| Sum | (merged with left: Sum) |",
        "# Hidden sheet: Rates",
    ]


@pytest.mark.parametrize(("value", "shown"), [(b"2", "| 2 |"), (b"0", "| (formula with no saved value: =1+1) |")])
def test_a_formula_shows_its_saved_value_unless_that_only_stands_in(read, value, shown):
    (workbook := openpyxl.Workbook()).active["A1"] = "=1+1"
    with zipfile.ZipFile(io.BytesIO(saved(workbook.save))) as whole, io.BytesIO() as content:
        with zipfile.ZipFile(content, "w") as changed:
            for name in whole.namelist():
                changed.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % value, whole.read(name)))
        assert read(content.getvalue()).text.splitlines()[1] == shown


def test_each_part_of_a_long_sheet_has_its_title_and_header(read):
    workbook = openpyxl.Workbook()
    for row in (["Orders"], ["Id", "Note"], *([number, "x" * 500] for number in range(30))):
        workbook.active.append(row)
    assert read(saved(workbook.save), part=2).text.startswith("# Sheet: Sheet\n| Id | Note |\n| 19 | x")


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('sep=|\nZip|Note\n="02134"|"a\nb"', ["| Zip | Note |", "| 02134 | a b |"]),
        ("Amount\n1,5\n2,25", ["| Amount |", "| 1,5 |", "| 2,25 |"]),
        ("Name\nLee, Ann\nBo\nCy", ["| Name |", "| Lee, Ann |", "| Bo |", "| Cy |"]),
        ('a,b\n"never closed,1', ["a,b", '"never closed,1']),
    ],
)
def test_a_csv_is_split_only_where_it_has_columns(read, content, lines):
    assert read(content.encode(), "a.csv").text.splitlines() == lines


def test_only_a_pdf_is_read_as_one(read):
    for text in ("A PDF starts with %PDF-1.7 and ends with %%EOF.", "%PDF-1.7 is how they start."):
        assert read(text.encode()).text == text
    assert read(b"Warning: headers sent\n" + saved(Image.new("RGB", (9, 9)).save, "PDF")).picture
