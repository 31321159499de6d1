import csv
import io
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.skills.definition import Definition
from dashboard.lib.errors import Refused
from dashboard.services.skills import tables

SKILL = Definition(
    parameters=[{"name": "item", "default": "lamp"}, {"name": "zip_code", "label": "Post code", "default": "1"}],
    steps=[{"action": {"tool": "navigate", "url": "https://shop.example/{{item}}?zip={{zip_code}}"}}],
)


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def values(content):
    return [(row.number, *row.cells.values()) for row in tables.read(content, SKILL).rows]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffOrders\r\nItem,Post code,\r\n"Café, crème",="0150",\r\n,,\r\n'.encode(),
        "Orders;\nITEM ; zip code\nCafé, crème;0150".encode("cp1252"),
        "sep=\t\n\nitem\tzip_code\nCafé, crème\t0150\n".encode("utf-16"),
    ],
)
def test_csv_as_spreadsheets_save_it(content):
    assert values(content) == [(3, "Café, crème", "0150")]


def test_a_workbook_gives_what_its_cells_show():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Orders")
    for row in (
        ["Item", "Post code"],
        [date(2026, 3, 1), 150],
        [],
        [datetime(2026, 3, 1, 9, 30), None],
        [0.1 + 0.2, 7.0],
    ):
        sheet.append(row)
    sheet["B2"].number_format = "0000"
    assert values(saved(book)) == [(2, "2026-03-01", "0150"), (4, "2026-03-01T09:30", ""), (5, "0.3", "7")]
    sheet["A2"] = "=1+1"
    faulty, *others = tables.read(saved(book), SKILL).rows
    assert (faulty.held, faulty.why[:20], [row.held for row in others]) == ("faulty", "item holds a formula", ["", ""])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "No column is named"),
        (b"item\n", "no rows"),
        (b"item,Item\na,b", "Two columns"),
        (b'item,zip_code\n"a,b\nc,d', "quotation marks"),
        (b"item\n" + b"a\n" * 5001, "limit of 5000"),
        (b'"a","b"\n"c","d"', "No column is named"),
        (b"item\n" + b"\n" * 100_000 + b"a", "limit of 100000 lines"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither an XLSX"),
        (b"PK\x03\x04 cut short", "not an XLSX"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_names_its_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        values(content)


cells = st.text("ab ,;\t|\"'\né", min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("item", "zip_code"), *rows])
    assert [each[1:] for each in values(text.getvalue().encode())] == rows


def test_with_one_column_a_line_is_one_value():
    lines = ["R&D; sales", "Home | Shop", "1,5", "last;"]
    assert [item for _, item in values("\r\n".join(["Item", *lines, '"a, b"']).encode())] == [*lines, "a, b"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("São Paulo", "cp1252"), ("£20", "cp1252"), ("Иван", "cp1251"), ("张三 北京", "gbk"), ("山田 東京", "cp932")],
)
def test_a_small_file_in_a_code_page(text, encoding):
    table = tables.read(f"item,zip_code\r\n{text},1\r\n".encode(encoding), SKILL)
    assert table.rows == [tables.Row(2, {"item": text, "zip_code": "1"}, faulty=[])]
    assert "not in UTF-8" in table.notes[0]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (0.15, "0%", "15%"),
        (15, r"0\%", "15%"),
        (21345678, r"00000\-0000", "02134-5678"),
        (5551234567, r"\(000\)\ 000\-0000", "(555) 123-4567"),
        (2134, "00000;@", "02134"),
        (123456, "000", "123456"),
        (1234.5, "#,##0.00", "1234.5"),
        (0.00001, "General", "0.00001"),
        (1e16, "General", "10000000000000000"),
        (timedelta(hours=26), "[h]:mm", "26:00"),
        ("one_x000D_\ntwo", "General", "one\ntwo"),
    ],
)
def test_a_cell_keeps_its_meaning(value, style, shown):
    book = workbook(["item"], [value])
    book.active["A2"].number_format = style
    assert values(saved(book)) == [(2, shown)]


def test_merged_hidden_and_only_formatted_rows():
    book = workbook(["item", "zip_code"], ["lamp", 1], [None, 2], ["desk", 3], ["item", "zip_code"], [None, 4])
    book.active.merge_cells("A2:A3")
    book.active.row_dimensions[4].hidden = True
    book.active["A1000000"].number_format = "0.00"
    table = tables.read(saved(book), SKILL)
    assert [tuple(row.cells.values()) for row in table.rows] == [("lamp", "1"), ("lamp", "2"), ("", "4")]
    assert table.notes == [
        "These rows are hidden, and are left out: 4.",
        "These rows repeat the header, and are left out: 5.",
    ]


@pytest.mark.parametrize(("old", "new"), [(b"<workbookView ", b'<workbookView Odd="1" '), (b'<c r="A2"', b'<c s="99"')])
def test_markup_that_cannot_be_read_is_refused(old, new):
    with zipfile.ZipFile(io.BytesIO(saved(workbook(["item"], [1])))) as whole, io.BytesIO() as content:
        with zipfile.ZipFile(content, "w") as damaged:
            for name in whole.namelist():
                damaged.writestr(name, whole.read(name).replace(old, new))
        with pytest.raises(Refused, match="Save it again"):
            values(content.getvalue())
