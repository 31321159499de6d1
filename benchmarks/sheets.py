"""Reads the tables that the benchmarks' tasks leave in files."""

import csv
import io
import json

import openpyxl


def records_in(name: str, content: bytes) -> list[dict[str, str]]:
    """The rows of a CSV, XLSX or JSON file, as text by column title."""
    if name.endswith(".json"):
        titled = json.loads(content)
    elif name.endswith(".xlsx"):
        titles, *rows = openpyxl.load_workbook(io.BytesIO(content)).worksheets[0].values
        titled = [dict(zip(titles, row, strict=True)) for row in rows]
    else:
        titled = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    return [{str(title): "" if cell is None else str(cell) for title, cell in row.items()} for row in titled]
