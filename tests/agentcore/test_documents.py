import datetime
import io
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
    assert part.text.splitlines() == ROWS.splitlines()
    assert ("read as Windows-1252" in part.heading) == (encoding == "cp1252")


def test_a_long_csv_comes_in_parts_that_each_have_the_header(read):
    rows = [f"{number},row {number}" for number in range(3000)]
    content = "\n".join(["id,name", *rows]).encode()
    count = int(read(content, "a.csv").heading.split()[-1])
    parts = [read(content, "a.csv", part).text.splitlines() for part in range(1, count + 1)]
    assert count > 1
    assert all(part[0] == "id,name" for part in parts)
    assert [row for part in parts for row in part[1:]] == rows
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
        (b"%PDF-1.7 and nothing more", "damaged"),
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
