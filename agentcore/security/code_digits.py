"""Finds a one-time code in a text or a request's body: whole, in groups, or with each digit as a value of its own."""

import re
from collections.abc import Iterator

Span = tuple[int, int]
# Digits that stand as a value. Not those in a word, a decimal, a key or an index, nor the two after a percent sign.
_VALUE = re.compile(
    r"(?:(?<![A-Za-z0-9_%])(?<!\d\.)|(?<=%[0-9A-Fa-f]{2})(?<!%\d\d\d)|(?<=\\[nrt]))"
    r"(?!(?<=\[)\d+\]|(?<=%5[Bb])\d+%5[Dd])"
    r'[0-9]++(?![A-Za-z_=]|\.\d|\\?"\s*:|"\r\n\r\n|%22%3[Aa])'
)
_WIDEST_STRIDE = 3  # in [{"at": 0, "digit": 4}, …], a digit is every second number


def _runs(text: str, code: str) -> Iterator[list[Span]]:
    values = [(found[0], found.span()) for found in _VALUE.finditer(text)]
    taken = 0
    for first, (digits, span) in enumerate(values):
        if first < taken:
            continue
        if digits == code or (digits == code.lstrip("0") and _is_json_number(text, span) and len(digits) > 3):
            yield [span]
        elif code.startswith(digits):
            pieces = -(-len(code) // len(digits))
            for stride in range(1, _WIDEST_STRIDE + 1):
                run = values[first : first + pieces * stride : stride]
                if "".join(each for each, _ in run) == code:
                    taken = first + (pieces - 1) * stride + 1
                    yield [each for _, each in run]
                    break


def _is_json_number(text: str, span: Span) -> bool:
    before, after = text[max(0, span[0] - 4) : span[0]], text[span[1] : span[1] + 20]
    return bool(re.search(r'(":|[\[,]) ?$', before) and re.match(r"\s*[,}\]]", after))


def _put(text: str, pieces: list[tuple[Span, str]]) -> str:
    parts, at = [], 0
    for (start, end), piece in pieces:
        parts += [text[at:start], piece]
        at = end
    return "".join([*parts, text[at:]])


def hide_code(text: str, code: str, label: str) -> str:
    """Put the label in place of the code, or of each of its pieces."""
    return _put(text, [(span, label) for run in _runs(text, code) for span in run])


def swap_code(text: str, old: str, new: str) -> str:
    """Put another code of the same length in its place, cut in the same way."""
    pieces = []
    for run in _runs(text, old):
        rest = new
        for start, end in run:
            size = end - start if len(run) > 1 else len(new)
            piece, rest = rest[:size], rest[size:]
            is_number = len(run) == 1 and _is_json_number(text, (start, end))  # which cannot start with a zero
            pieces.append(((start, end), str(int(piece)) if is_number else piece))
    return _put(text, pieces)
