"""The cells of a CSV file, as spreadsheets save it."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from agentcore.decoding import Decoded
from agentcore.errors import ActionError

SUFFIXES = (".csv", ".tsv")
NO_DELIMITER = "\x1f"  # for a file of one column, where a spreadsheet leaves the others' delimiters unquoted
_SAMPLE_ROWS = 100


class CsvFile:
    """A decoded CSV file. `delimiters` lists the candidates, the most frequent first."""

    def __init__(self, decoded: Decoded) -> None:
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
        except (csv.Error, ValueError) as error:
            raise ActionError(f"Line {reader.line_num} is not CSV ({error}). Check its quotation marks.") from None

    def likeliest_delimiter(self) -> str:
        """The one that splits the most rows alike, for a reader that knows no column's name."""
        scores = {NO_DELIMITER: (0, 0)}
        for delimiter in self.delimiters:
            with contextlib.suppress(ActionError):  # quotation marks make sense only with the right delimiter
                rows = list(islice(filter(any, self.rows(delimiter)), _SAMPLE_ROWS))
                split = [row for row in rows if len(row) > 1]
                # One column of numbers such as 1,5 has no row that could be a header.
                only_numbers = delimiter == "," and len(split) < len(rows) and all(map(_is_one_number, split))
                if 2 * len(split) > len(rows) and not only_numbers:
                    scores[delimiter] = max((count, width) for width, count in Counter(map(len, split)).items())
        return max(scores, key=scores.__getitem__)


def _is_one_number(row: list[str]) -> bool:
    return bool(re.fullmatch(r"\W*\d[\d., ]*\W*", ",".join(row)))
