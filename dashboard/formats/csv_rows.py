"""The cells of a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator

from agentcore.decoding import decode
from dashboard.lib.errors import Refused

NO_DELIMITER = "\x1f"  # for a file of one column, where a spreadsheet leaves the others' delimiters unquoted


class CsvFile:
    """A decoded CSV file. `delimiters` lists the candidates, the likeliest first."""

    def __init__(self, content: bytes) -> None:
        if not (decoded := decode(content)):
            raise Refused(400, "This is neither an XLSX workbook nor text in a known encoding. Save it as CSV UTF-8.")
        self.notes = [decoded.note] if decoded.note else []
        text = decoded.text.rstrip("\x1a\r\n")
        stated = re.match(r'"?sep=(.)"?\r?\n', text)
        self._text = text[stated.end() :] if stated else text
        self.delimiters = [stated[1]] if stated else sorted(",;\t|", key=lambda each: -text.count(each, 0, 5000))

    def rows(self, delimiter: str) -> Iterator[list[str]]:
        lines = io.StringIO(self._text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                # ="007" is how exports keep Excel from dropping zeros.
                yield [re.sub(r'^="(.*)"$', r"\1", cell.strip()).replace("\r\n", "\n") for cell in row]
        except csv.Error as error:
            raise Refused(400, f"Line {reader.line_num} is not CSV ({error}). Check its quotation marks.") from None
