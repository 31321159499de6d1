"""Opens PDFs, and draws their pages and other pictures as JPEG. It imports little, since a process starts for it."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pypdfium2
from PIL import Image

from agentcore.errors import ActionError

_LONGEST_SIDE = 1600
_pdfium = threading.Lock()  # it is not thread-safe


class UnreadablePdf(ActionError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"This PDF cannot be read: {cause}.")
        self.cause = cause


def is_pdf(content: bytes) -> bool:
    """Whether it starts as a PDF. Some servers put other bytes first, and then it has to open as one too."""
    if b"%PDF-" not in content[:1024]:
        return False
    if re.match(rb"%PDF-\d\.\d *[\r\n%]", content):
        return True
    try:
        with _pdfium, contextlib.closing(pypdfium2.PdfDocument(content)):
            return True
    except pypdfium2.PdfiumError as error:
        return _needs_password(error)


def _needs_password(error: Exception) -> bool:
    return "password" in str(error).lower()


@contextlib.contextmanager
def opened_pdf(content: bytes | Path) -> Iterator[Any]:
    try:
        with _pdfium, contextlib.closing(pypdfium2.PdfDocument(content)) as document:
            document.init_forms()
            yield document
    except pypdfium2.PdfiumError as error:
        raise UnreadablePdf("it needs a password" if _needs_password(error) else "it is damaged") from None


def page_as_jpeg(page: Any, longest_side: int = _LONGEST_SIDE) -> bytes:
    return as_jpeg(page.render(scale=longest_side / max(page.get_size())).to_pil(), longest_side)


def as_jpeg(image: Image.Image, longest_side: int = _LONGEST_SIDE) -> bytes:
    image.thumbnail((longest_side, longest_side))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()
