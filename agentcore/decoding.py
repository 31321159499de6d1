"""Turns the bytes of a text file into text."""

import re
from dataclasses import dataclass

import chardet

_CERTAIN = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_COMMON = ["cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
_OTHER_LATIN = ["cp1250", "cp1254", "cp1257"]
_TELLING_BYTES = 200  # beyond ASCII. With fewer, a second Latin code page makes chardet misread Western names
_ASCII = bytes(range(128))
# These make chardet take text for binary: a first word such as "BMI" or "%PDF-", Ctrl-Z, and terminal colours.
_MISLEADING = re.compile(rb"\A[\w%]|[\x1a\x1b]")


@dataclass(frozen=True)
class Decoded:
    text: str
    note: str  # names the encoding if it was a guess, and is empty otherwise


def decode(content: bytes) -> Decoded | None:
    """Return None if the content is not text."""
    candidates = _CERTAIN + _COMMON + (_OTHER_LATIN if len(content.translate(None, _ASCII)) >= _TELLING_BYTES else [])
    sample = _MISLEADING.sub(b" ", content)
    encoding = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=candidates)["encoding"]
    if encoding is None:
        return None
    note = f"The file is not in UTF-8, and was read as {encoding}, which is a guess. Check its accented letters."
    return Decoded(content.decode(encoding, "replace"), "" if encoding.lower() in _CERTAIN else note)
