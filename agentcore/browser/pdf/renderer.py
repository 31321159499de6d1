"""A program that reads a PDF: `renderer.py FILE` prints its layout as JSON, and `renderer.py FILE N` page N as a JPEG.

Any site can serve a PDF unasked, so it is parsed in a process that may crash or be killed.
"""

import base64
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pypdfium2

from agentcore.rendering import UnreadablePdf, opened_pdf, page_as_jpeg

_MOST_PAGES = 2000
_PAGES_WITH_TEXT = 50
_MOST_LINES = 3000
_WIDTH = 1400
_TALLEST = 6000
_GRID = 10_000


def _picture(page: Any) -> bytes:
    width, height = page.get_size()
    return page_as_jpeg(page, int(max(width, height) * min(_WIDTH / width, _TALLEST / height)))


def _lines(page: Any) -> Iterator[tuple[str, float, float, float, float]]:
    """Each line's text, and its left, top, width and height in percent of the page."""
    text, place = page.get_textpage(), pypdfium2.PdfPosConv(page, (0, 0, _GRID, _GRID, 0))
    # pdfium counts in UTF-16 units.
    at = 0
    for line in text.get_text_range().split("\r\n"):
        first, at = at, at + len(line.encode("utf-16-le")) // 2 + 2
        if not line.strip():
            continue
        ends = (pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(text, index) for index in (first, at - 3))
        boxes = [text.get_charbox(max(0, index), loose=True) for index in ends]
        xs, ys = zip(*(place.to_bitmap(*corner) for box in boxes for corner in (box[:2], box[2:])), strict=True)
        left, top, right, bottom = (min(max(edge, 0), _GRID) for edge in (min(xs), min(ys), max(xs), max(ys)))
        yield line.replace("\ufffe", "-"), left / 100, top / 100, (right - left) / 100, (bottom - top) / 100


def _layout(document: Any) -> dict[str, Any]:
    texts: list[list[Any]] = []
    while len(texts) < min(len(document), _PAGES_WITH_TEXT) and sum(map(len, texts)) < _MOST_LINES:
        texts.append(list(_lines(document[len(texts)]))[:_MOST_LINES])
    return {
        "count": len(document),
        "sizes": [document.get_page_size(index) for index in range(min(len(document), _MOST_PAGES))],
        "texts": texts,
        "first_picture": base64.b64encode(_picture(document[0])).decode(),
    }


def _output(file: str, page_number: str = "") -> bytes:
    try:
        with opened_pdf(Path(file)) as document:
            return _picture(document[int(page_number) - 1]) if page_number else json.dumps(_layout(document)).encode()
    except UnreadablePdf as error:
        return json.dumps({"problem": error.cause}).encode()


if __name__ == "__main__":
    sys.stdout.buffer.write(_output(*sys.argv[1:]))
