"""Applies a spreadsheet's number format, such as `#,##0.00 "kg";(#,##0.00)`, to a number. Dates are not its job."""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

Tokens = tuple[str, ...]
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne
}  # fmt: skip
_PLACES = ("0", "#", "?")
_LONGEST_FORMAT = 255  # as in Excel
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


def exact(number: float) -> Decimal:
    """A whole number with all its digits, and any other with the 15 that a spreadsheet keeps."""
    return Decimal(int(number)) if isinstance(number, int) or _is_whole(number) else Decimal(f"{number:.15g}")


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= 2**53


def in_digits(number: Decimal) -> str:
    return f"{number.normalize(_EXACT):f}"


@lru_cache(maxsize=256)
def sections(style: str) -> tuple[Tokens, ...]:
    """The format's parts for positive numbers, negative ones and zero, or for its conditions."""
    found: list[list[str]] = [[]]
    for token in _TOKEN.findall(style[:_LONGEST_FORMAT]):
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return tuple(tuple(each) for each in found[:3] if "@" not in each) or (("General",),)


def literal(token: str) -> str:
    """What a token that is no digit's place prints. Colours and padding print nothing."""
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) > 1 and token[0] in '"\\_*':
        return {'"': token[1:-1], "\\": token[1], "_": " ", "*": ""}[token[0]]
    return token


def _section_for(number: Decimal, style: str) -> tuple[Tokens, bool]:
    """The section that applies, and whether it is meant for negative numbers only, and so spells their sign itself."""
    parts = sections(style)
    usual = [(">=" if len(parts) == 2 else ">", "0"), ("<", "0")]
    for at, part in enumerate(parts):
        stated = next((found.groups() for token in part if (found := _CONDITION.fullmatch(token))), None)
        if not stated and at == len(parts) - 1:
            return part, at == 1 and not any(map(_CONDITION.fullmatch, parts[0]))
        sign, limit = stated or usual[at]
        if _COMPARE[sign](number, Decimal(limit)):
            return part, sign in ("<", "<=") and Decimal(limit) <= 0
    return ("General",), False


def _whole_part(digits: str, tokens: Tokens) -> str:
    """Fill the places from the right. The first place takes the digits that do not fit."""
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(map(literal, tokens)) + digits
    least = len("".join(tokens[at] for at in places).lstrip("#?"))
    digits = digits.rjust(least, "0")
    inner = range(places[0], places[-1])
    pieces = list(digits)
    if any(tokens[at] == "," for at in inner):
        for at in range(len(pieces) - 4, -1, -3):
            pieces[at] += ","
    printed = ["" if token == "," and at in inner else literal(token) for at, token in enumerate(tokens)]
    for at in reversed(places[1:]):
        printed[at] = pieces.pop() if pieces else ""
    printed[places[0]] = "".join(pieces)
    return "".join(printed)


def _decimal(number: Decimal, tokens: Tokens) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = "".join(token for token in tokens[point:] if token in _PLACES)
    whole, _, decimals = f"{number.quantize(Decimal(1).scaleb(-len(places)), context=_EXACT):f}".partition(".")
    digits = iter(decimals.rstrip("0").ljust(len(places.rstrip("#?")), "0"))
    after = (next(digits, "") if token in _PLACES else literal(token) for token in tokens[point:])
    return _whole_part(whole.lstrip("0"), tokens[:point]) + "".join(after)


def _scientific(number: Decimal, tokens: Tokens, at: int) -> str:
    before, _, after = "".join(token for token in tokens[:at] if token in (*_PLACES, ".")).partition(".")
    step = len(before) or 1
    power = number.adjusted() // step * step if number else 0
    if round(number.scaleb(-power), len(after)) >= 10**step:
        power += step
    sign = "-" if power < 0 else tokens[at][1].strip("-")
    mantissa = _decimal(number.scaleb(-power), tokens[:at])
    return f"{mantissa}{tokens[at][0]}{sign}{_whole_part(str(abs(power)), tokens[at + 1 :])}"


def _fraction(number: Decimal, shape: re.Match[str]) -> str:
    before, has_whole, below, after = shape.groups()
    whole = int(number) if has_whole else 0
    rest = Fraction(number) - whole
    denominator = int(below) if below.isdigit() else rest.limit_denominator(10 ** len(below) - 1).denominator
    numerator = int(rest * denominator + Fraction(1, 2))
    if has_whole and numerator in (0, denominator):
        return f"{before}{whole + bool(numerator)}{after}"
    return f"{before}{f'{whole} ' if whole else ''}{numerator}/{denominator}{after}"


def _unsigned(number: Decimal, tokens: Tokens) -> str:
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(in_digits(number) if token.lower() == "general" else literal(token) for token in tokens)
    number = number.scaleb(2 * tokens.count("%"), _EXACT)
    printed = "".join(map(literal, tokens)) if "/" in tokens else ""
    if shape := re.fullmatch(r"([^0#?]*)([0#?,]+ +)?[0#?]+ */ *([1-9]\d*|[#?]+)(.*)", printed):
        return _fraction(number, shape)
    if exponent := next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), 0):
        return _scientific(number, tokens, exponent)
    last = places[-1] + 1
    while tokens[last : last + 1] == (",",):  # each comma after the digits divides by a thousand
        number, tokens = number.scaleb(-3, _EXACT), tokens[:last] + tokens[last + 1 :]
    return _decimal(number, tokens)


def formatted(number: float, style: str) -> str:
    """The number as its cell shows it. With no format, it keeps every digit, however narrow its column is."""
    value = exact(number)
    tokens, has_sign = _section_for(value, style or "General")
    text = " ".join(_unsigned(value.copy_abs(), tokens).split())
    return f"-{text}" if value < 0 and not has_sign and re.search("[1-9]", text) else text
