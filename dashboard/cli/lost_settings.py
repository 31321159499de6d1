"""Finds settings that would be dropped in silence: mistyped names, and faulty lines of `.env`. No value is quoted."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from pathlib import Path

from agentcore.config import Config
from dashboard.config import PREFIX, ServerConfig, dot_env, variables
from dashboard.env_file import EnvFile, Statement

_KNOWN = frozenset(variables(ServerConfig).values())
_SHORT = {name: name.removeprefix(PREFIX) for name in sorted(_KNOWN)}
_UNPREFIXED = {name: short for name, short in _SHORT.items() if name == short}
_ANY_KNOWN = "|".join(sorted(_KNOWN, key=len, reverse=True))
# In the environment, the server's own names without their prefix, such as PORT and LOG_LEVEL, are other programs'.
_OF_THE_AGENT = frozenset(name for name in variables(Config).values() if "_" in name.removeprefix(PREFIX))
_OTHER_PREFIXES = ("PILOTHOUSE_", "BROWSER_", "AGENT_", "AGENT_BROWSER_")
_ALIKE, _NEARLY_THE_SAME = 0.6, 0.85


@dataclass(frozen=True)
class Finding:
    text: str
    is_certain: bool = True  # else the name may be another program's


@cache
def _forms(name: str) -> tuple[str, str]:
    """The name without what parts its words, and the same with the words sorted."""
    words = re.findall(r"[^\W_]+", name)
    return "".join(words), "".join(sorted(words))


def _closest(name: str, spellings: Mapping[str, str], least: float) -> str:
    """The setting whose spelling is most like the name, if any is enough so."""
    settings = {form: setting for setting, spelling in spellings.items() for form in _forms(spelling)}
    alike = [
        (SequenceMatcher(None, form, own).ratio(), settings[form])
        for own in _forms(name)
        for form in get_close_matches(own, settings, 1, least)
    ]
    return max(alike, default=(0, ""))[1]


def _after_prefix(name: str) -> str | None:
    """What follows the prefix, also a mistyped one. None if the name has no such prefix."""
    starts = [name[:end] for end in range(len(PREFIX) - 4, len(PREFIX) + 3)]
    return next((name.removeprefix(start) for start in get_close_matches(PREFIX, starts, 1, _NEARLY_THE_SAME)), None)


def _meant(name: str, *, in_file: bool) -> tuple[str, bool]:
    """The setting that an unknown name may stand for, and whether the name is plainly meant for Pilothouse."""
    if (rest := _after_prefix(name)) is not None:
        ending = [each for each in _KNOWN if each.endswith(f"_{rest}")]  # MODEL, for MAIN_MODEL
        return _closest(rest, _SHORT, _NEARLY_THE_SAME) or min(ending, default=_closest(rest, _SHORT, _ALIKE)), True
    for prefix in filter(name.startswith, _OTHER_PREFIXES):
        if setting := _closest(name.removeprefix(prefix), _SHORT, 1):
            return setting, prefix == "PILOTHOUSE_"
    if PREFIX + name in (_KNOWN if in_file else _OF_THE_AGENT):
        return PREFIX + name, False
    setting = _closest(name, _UNPREFIXED, _NEARLY_THE_SAME)
    return setting if setting[:1] == name[:1] else "", False  # GOPROXY is no NO_PROXY


def _check_name(name: str, place: str, given: set[str], *, in_file: bool) -> Iterator[Finding]:
    if name.upper() in _KNOWN:
        return
    setting, is_ours = _meant(name.upper(), in_file=in_file)
    if is_ours or (setting and setting not in given):
        advice = f"Did you mean {setting}?" if setting else "docs/running.md lists the settings."
        shown = name.encode("ascii", "backslashreplace").decode()  # which shows invisible and look-alike letters
        yield Finding(f"{place}: {shown} is not a setting, so it is ignored. {advice}", is_ours)


def _is_garbled(statement: Statement) -> bool:
    """Whether the name is none: text in another encoding, or a name and a value with no = between them."""
    ends_in_value = not statement.value.strip("=") and re.match(rf"(?i)(?>{_ANY_KNOWN}).{{8}}", statement.name)
    return bool(ends_in_value or re.search(r"[^\w.\-\x80-\U0010ffff]|[^\x00-\x7f]{4}", statement.name))


def _unreadable(statement: Statement) -> Finding:
    text = statement.text.replace("\0", "")
    names = dict.fromkeys(name.upper() for name in re.findall(f"(?i){_ANY_KNOWN}", text))
    if "\0" in statement.text or "\ufeff" in statement.text:
        advice = "The file mixes encodings: save it again as UTF-8."
    elif re.match(r"""[^=]*=\s*["']""", text):
        advice = "Close the quote, and put nothing but a # comment after it."
    else:
        advice = "Write NAME=value, or start a comment with #."
    lost = f", so it does not set {' or '.join(names)}" if names else ""
    return Finding(f"{statement.place}: this cannot be read{lost}. {advice}")


def _check_value(statement: Statement, file: EnvFile) -> Iterator[str]:
    """What is wrong with the value of a setting."""
    name, value = statement.name.upper(), statement.value
    last = next(each for each in reversed(file.statements) if each.name.upper() == name)
    if value and value != last.value:
        yield f"{name} is set again on line {last.line}, which wins."
    elif value and not file.values[name]:
        yield f"{name} is empty, because the variable in its ${{…}} is not set."
    elif value.startswith(tuple("“”„‘’«")):
        yield f'{name} has curly quotes, which count as part of its value. Use " or none.'
    elif file.is_encoding_guessed and not value.isascii():
        yield f"{name} may be misread, because the file is not in UTF-8. Save it again as UTF-8."


def _check_file(file: EnvFile, given: set[str]) -> Iterator[Finding]:
    for statement in file.statements:
        if not statement.name or _is_garbled(statement):
            yield _unreadable(statement)
            continue
        yield from _check_name(statement.name, statement.place, given, in_file=True)
        for name in re.findall(f"({_ANY_KNOWN}) *=", statement.value):
            advice = "Give it a line of its own, and close any quote before it."
            yield Finding(f"{statement.place}: {name} is ignored, because it is inside another value. {advice}")
        if statement.name.upper() in _KNOWN:
            yield from (Finding(f"{statement.place}: {fault}") for fault in _check_value(statement, file))


def among(environment: Mapping[str, str], file: EnvFile) -> list[Finding]:
    given = {name.upper() for name, value in (*environment.items(), *file.values.items()) if value}
    found = list(_check_file(file, given))
    for name in sorted(environment):
        found += _check_name(name, "The environment", given, in_file=False)
    return found


def find() -> list[Finding]:
    found = among(os.environ, dot_env())
    if Path(".env.txt").is_file() and not Path(".env").exists():  # as Notepad and TextEdit save it
        found.append(Finding(".env.txt is ignored. Rename it to .env."))
    return found
