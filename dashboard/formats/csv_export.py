"""Tables as CSV files that a spreadsheet opens as text."""

import csv
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from agentcore.spreadsheets.writing import as_text


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename) or "attachment"}


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> HttpResponse:
    """A CSV download. Every cell is quoted, so that a semicolon splits none. The BOM tells Excel that it is UTF-8."""
    response = HttpResponse("\ufeff", "text/csv; charset=utf-8", headers=attachment(filename))
    writer = csv.writer(response, quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return response
