"""Tables as CSV files that a spreadsheet opens as text."""

import codecs
import csv
from collections.abc import Iterable, Sequence

from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from agentcore.spreadsheets.writing import as_text
from dashboard.formats.downloads import file_response
from dashboard.lib.spools import Spool


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename) or "attachment"}


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> HttpResponseBase:
    """A CSV download. Every cell is quoted, so that a semicolon splits none. The BOM tells Excel that it is UTF-8."""
    file = Spool()
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return file_response(file, "text/csv; charset=utf-8", attachment(filename))
