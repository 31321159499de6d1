"""Finds a phrase in a long text, shows it in context, and works out the smallest edits that change it."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher

from agentcore.errors import ActionError

Span = tuple[int, int]
_CONTEXT = 60  # characters on each side of a hit
_QUOTES = "'\"\u2018\u2019\u201c\u201d"
_TOKEN = re.compile(r"\w+|\n+|[^\S\n]+|.")
_MARKS = re.compile(r"\*{1,3}|~~|`|\[(?=[^\]]*\]\()|\]\([^)]*\)|^ *(?:#{1,6}|[->]|\d+\.) ", re.MULTILINE)
_MARKS_BETWEEN = r"(?:[*~`\[]|\]\([^)\s]*\)){0,8}"


@dataclass(frozen=True)
class Splice:
    """Puts `text` in the place of what lies from `start` to `end`."""

    start: int
    end: int
    text: str


def spliced(text: str, splices: list[Splice]) -> str:
    for splice in reversed(splices):
        text = text[: splice.start] + splice.text + text[splice.end :]
    return text


def in_context(text: str, spans: list[Span], most: int) -> list[str]:
    """The first of those places, each on one line with the text around it. Places close together share a line."""
    windows: list[Span] = []
    for start, end in spans[:most]:
        start, end = max(0, start - _CONTEXT), min(len(text), end + _CONTEXT)
        windows.append((windows.pop()[0] if windows and start <= windows[-1][1] else start, end))
    lines = ["…" * (start > 0) + text[start:end] + "…" * (end < len(text)) for start, end in windows]
    return [line.replace("\n", "\\n") for line in lines] + [f"and {len(spans) - most} more"] * (len(spans) > most)


def search(text: str, wanted: str) -> list[Span]:
    """Where a reader would see `wanted`, whatever its case, spacing, quotation marks and formatting."""
    tokens = re.findall(r"\w+|\s+|.", wanted.strip())
    parts = (r"(?:\s|\\n)+" if token.isspace() else _any_quote(token) for token in tokens)
    return [hit.span() for hit in re.finditer(_MARKS_BETWEEN.join(parts), text, re.IGNORECASE)] if tokens else []


def _any_quote(token: str) -> str:
    return f"[{_QUOTES}]" if token in _QUOTES else re.escape(token)


def _pattern(phrase: str, *, is_rich: bool, is_loose: bool) -> str:
    def part(token: str) -> str:
        if is_rich and token.isspace():
            return r"\n+" if "\n" in token else r"[^\S\n]+" if token.strip(" ") == "" or is_loose else re.escape(token)
        return (_any_quote(token) if is_loose else re.escape(token)).replace("\\ ", "[ \xa0\u202f]")

    return "".join(map(part, _TOKEN.findall(phrase)))


def find(
    text: str, old: str, new: str = "", *, every: bool = False, is_rich: bool = False
) -> tuple[list[Span], str, str]:
    """Return where `old` is, with `old` and `new` as they were understood. Fails unless it is there once, or `every`.

    A phrase that is not there as given may have been copied from a snapshot, which changes quotation marks, writes a
    line break as \\n, and marks formatting.
    """
    readings = [(old.replace("\r\n", "\n"), new.replace("\r\n", "\n"))]
    readings.append((readings[0][0].replace("\\n", "\n"), readings[0][1].replace("\\n", "\n")))
    if is_rich:
        readings.append((_MARKS.sub("", readings[1][0]), _MARKS.sub("", readings[1][1])))
    for phrase, replacement in (each for each in readings if each[0]):
        for is_loose in (False, True):
            pattern = _pattern(phrase, is_rich=is_rich, is_loose=is_loose)
            spans = [hit.span() for hit in re.finditer(pattern, text)]
            if len(spans) == 1 and not every and not phrase[0].isspace():
                spans = [hit.span(1) for hit in re.finditer(f"(?=({pattern}))", text)]  # two may overlap
            if len(spans) > 1 and not every:
                places = "\n".join(in_context(text, spans, 5))
                raise Ambiguous(f"The phrase is there {len(spans)} times:\n{places}")
            if spans:
                return spans, phrase, replacement
    alike = "\n".join(in_context(text, search(text, old), 3))
    raise ActionError("The phrase is not in the field. " + (f"This is close:\n{alike}" if alike else "Read the field."))


class Ambiguous(ActionError):
    """The phrase is in several places."""


def _is_inside_character(text: str, at: int) -> bool:
    """Whether the offset divides what a reader sees as one character, such as an accented letter or an emoji."""
    if not 0 < at < len(text):
        return False
    following = text[at]
    if "\U0001f1e6" <= following <= "\U0001f1ff":  # a flag is two of these
        return (
            sum(1 for _ in re.finditer("[\U0001f1e6-\U0001f1ff]", re.split("[^\U0001f1e6-\U0001f1ff]", text[:at])[-1]))
            % 2
            == 1
        )
    is_modifier = "\U0001f3fb" <= following <= "\U0001f3ff" or "\U000e0020" <= following <= "\U000e007f"
    return is_modifier or "\u200d" in text[at - 1 : at + 1] or unicodedata.category(following).startswith("M")


def whole_characters(text: str, start: int, end: int) -> Span:
    while _is_inside_character(text, start):
        start -= 1
    while _is_inside_character(text, end):
        end += 1
    return start, end


def _trimmed(text: str, splice: Splice) -> Splice:
    """The splice without the beginning and the end that it would leave as they are."""
    old, new = text[splice.start : splice.end], splice.text
    shared = min(len(old), len(new))
    head = next((at for at in range(shared) if old[at] != new[at]), shared)
    tail = next((at for at in range(shared - head) if old[-1 - at] != new[-1 - at]), shared - head)
    return Splice(splice.start + head, splice.end - tail, new[head : len(new) - tail])


def _differences(text: str, span: Span, old: str, new: str) -> list[Splice]:
    """Compare word by word. What `old` and `new` share stays as the text has it, no-break spaces included."""
    held, before, after = _TOKEN.findall(text[slice(*span)]), _TOKEN.findall(old), _TOKEN.findall(new)
    offsets = [span[0]]
    for token in held:
        offsets.append(offsets[-1] + len(token))
    return [
        _trimmed(text, Splice(offsets[start], offsets[end], "".join(after[first:last])))
        for change, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if change != "equal"
    ]


def splices_for(text: str, spans: list[Span], old: str, new: str) -> list[Splice]:
    """The edits, in order, that turn `old` into `new` in each of those places.

    An insertion takes in a neighbouring character of the phrase, so that an editor gives it the phrase's formatting.
    """
    splices: list[Splice] = []
    for span in spans:
        for each in _differences(text, span, old, new):
            start, end = each.start, each.end
            if text[start:end] == each.text:
                continue
            if start == end and start > span[0] and text[start - 1] != "\n":
                start -= 1
            elif start == end and end < span[1] and text[end] != "\n":
                end += 1
            start, end = whole_characters(text, start, end)
            if splices and start < splices[-1].end:
                last = splices.pop()
                kept = last.text[: len(last.text) - max(0, last.end - each.start)] + text[last.end : each.start]
                splices.append(Splice(last.start, end, kept + each.text + text[each.end : end]))
            else:
                splices.append(Splice(start, end, text[start : each.start] + each.text + text[each.end : end]))
    return splices


def as_one(text: str, splices: list[Splice]) -> Splice:
    """One splice with the effect of all."""
    start, end, result = splices[0].start, splices[-1].end, spliced(text, splices)
    return Splice(start, end, result[start : len(result) - (len(text) - end)])
