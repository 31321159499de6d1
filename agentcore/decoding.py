"""Text from files that do not say how they are encoded."""

import codecs
import contextlib
import re

import chardet

# A few accented letters fit many code pages, so then only those that most people's programs write are considered.
_USUAL = ["cp1252", "cp1251", "gb18030", "cp932", "big5", "cp949"]
_TELLING_BYTES = 200
_SAMPLE_BYTES = 20_000
_UNMARKED = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def certain_encoding(content: bytes) -> str | None:
    """A form of Unicode, if it is one."""
    if marked := next((encoding for mark, encoding in _MARKS.items() if content.startswith(mark)), None):
        return marked
    if b"\0" in content[:2]:
        found = chardet.detect(content[:_SAMPLE_BYTES])["encoding"] or ""
        return found if found.lower() in _UNMARKED else None
    with contextlib.suppress(UnicodeDecodeError):
        return None if "\0" in content.decode() else "utf-8"
    return None


def guessed_encoding(content: bytes) -> str | None:
    """A code page, from the lines that have more than ASCII. None if it is no text."""
    if b"\0" in content:
        return None
    sample = b"\n".join(line for line in re.split(rb"[\r\n<>]", content) if not line.isascii())[:_SAMPLE_BYTES]
    is_telling = len(re.findall(rb"[\x80-\xff]", sample)) >= _TELLING_BYTES
    if not (is_telling or re.search(rb"[\x80-\xff].?[\x80-\xff]", sample)):
        return "cp1252"  # other scripts come in runs
    return chardet.detect(sample, include_encodings=None if is_telling else _USUAL, prefer_superset=True)["encoding"]
