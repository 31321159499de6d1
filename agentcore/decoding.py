"""Turns the bytes of a text file into text."""

import re
from dataclasses import dataclass

import chardet

_CERTAIN = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
# No Latin code page but 1252: with a second one, a short file with a few accents is often misread.
_GUESSED = ["cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
# These make chardet take text for binary: a first word such as "BMI" (a bitmap), Ctrl-Z, and terminal colours.
_MISLEADING = re.compile(rb"\A\w|[\x1a\x1b]")


@dataclass(frozen=True)
class Decoded:
    text: str
    note: str  # names the encoding if it was a guess, and is empty otherwise


def decode(content: bytes) -> Decoded | None:
    """Return None if the content is not text."""
    encoding = chardet.detect(
        _MISLEADING.sub(b" ", content), max_bytes=len(content) + 1, include_encodings=_CERTAIN + _GUESSED
    )["encoding"]
    if encoding is None:
        return None
    note = f"The file is not in UTF-8, and was read as {encoding}, which is a guess. Check its accented letters."
    return Decoded(content.decode(encoding, "replace"), "" if encoding.lower() in _CERTAIN else note)
