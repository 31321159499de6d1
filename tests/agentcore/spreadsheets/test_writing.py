import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcore.errors import ActionError
from agentcore.spreadsheets.writing import Table, table_content

PAGES = [Table(["Zip", "Count"], [["02134", "3"]]), Table(["Count", "Zip"], [["12.50", "90210"], ["", "10001"]])]


def sheet_of(content):
    return openpyxl.load_workbook(io.BytesIO(content)).active


def csv_lines(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def appended(suffix, *tables):
    content = b""
    for table in tables:
        content, total = table_content(table, suffix, content)
    return content, total


def test_pages_are_added_under_one_header_by_their_columns_names():
    content, total = appended(".csv", *PAGES)
    assert (content, total) == ("\ufeffZip,Count\r\n02134,3\r\n90210,12.50\r\n10001,\r\n".encode(), 3)
    content, total = appended(".json", *PAGES)
    assert (json.loads(content)[1], total) == ({"Zip": "90210", "Count": "12.50"}, 3)
    content, total = appended(".XLSX", *PAGES)
    assert list(sheet_of(content).values) == [("Zip", "Count"), ("02134", 3), ("90210", 12.5), ("10001", None)]
    assert (sheet_of(content)["B3"].number_format, total) == ("0.00", 3)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
def test_other_columns_are_refused_and_odd_ones_are_not(suffix):
    with pytest.raises(ActionError, match=r"The file has: Zip, Count\. These rows have: Town"):
        appended(suffix, PAGES[0], Table(["Town"], [["Hull"]]))
    odd = Table(["", "=Sum", "A", "A", ""], [["1", "2", "3", "4", "5"]])
    assert appended(suffix, odd, odd)[1] == 2
    assert appended(suffix, PAGES[0], Table(["H1", "7"], [], header_may_be_data=True))[1] == 2


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
def test_a_file_of_another_kind_is_not_added_to(suffix):
    with pytest.raises(ActionError):
        table_content(PAGES[0], suffix, b"caf\xe9")


def test_no_cell_becomes_a_formula_and_an_amount_keeps_its_sign():
    risky, safe = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"], ["-5", "-$1,200.50", "-", "#N/A"]
    table = Table([], [[each] for each in risky + safe])
    assert csv_lines(table_content(table, ".csv")[0]) == [[f"'{each}"] for each in risky] + [[each] for each in safe]
    cells = sheet_of(table_content(table, ".xlsx")[0])["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(each, "s") for each in risky + safe]


@pytest.mark.parametrize("text", ["007", "4111111111111111", "1.234", "1e5", "1,5", "٣", "-0", "2026-03-04", "15%"])
def test_a_number_that_would_change_stays_text(text):
    assert sheet_of(table_content(Table([], [[text]]), ".xlsx")[0])["A1"].value == text


def test_a_cell_that_xlsx_would_cut_is_refused():
    with pytest.raises(ActionError, match="32767 characters"):
        table_content(Table([], [["x" * 40_000]]), ".xlsx")


@settings(max_examples=40)
@given(st.lists(st.lists(st.text('a0,;"\n é', min_size=1).map("x{}".format), min_size=2, max_size=2), min_size=1))
def test_csv_reads_back_as_written(rows):
    assert csv_lines(appended(".csv", Table(["A", "B"], rows), Table(["A", "B"], rows))[0]) == [
        ["A", "B"],
        *rows,
        *rows,
    ]
