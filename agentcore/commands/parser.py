"""Parses a command line. Words are split and quoted as in a shell, but nothing is expanded or run."""

import contextlib
import re
import shlex
from dataclasses import dataclass

from agentcore.actions.registry import Action
from agentcore.commands.grammar import to_action
from agentcore.config import check_proxy
from agentcore.errors import NotUnderstood

MAX_COMMAND_CHARACTERS = 100_000
MAX_BATCH_COMMANDS = 500
_PREFIX = re.compile(r"""\s*(?:(agent-browser|--json)|--proxy[= ]\s*(?:"([^"]*)"|'([^']*)'|(\S+)))(?=\s|$)""")
_COMMENT_LINES = re.compile(r"(?:\s*#[^\n]*(?:\n|$))*")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+\"""", re.DOTALL)
_OPERATOR = re.compile(r">|\||&&|;")
_REFUSED_FLAG = re.compile(r"(--session|--profile)(=|$)")
_FREE_TEXT = ("fill", "type", "replace", "paste", "caret", "keyboard", "eval", "find", "dialog")


@dataclass(frozen=True)
class Command:
    """A parsed line. `action` is None for a comment."""

    action: Action | None
    proxy: str | None = None


def wants_json(line: str) -> bool:
    """Whether the line has `--json`. Separate from `parse`, so that a parse error is answered in JSON too."""
    flags, _, rest = _strip_prefix(line)
    return "--json" in flags or (rest.endswith(" --json") and not rest.startswith(_FREE_TEXT))


def _strip_prefix(line: str) -> tuple[set[str], str | None, str]:
    flags, proxy = set(), None
    at = comments.end() if (comments := _COMMENT_LINES.match(line)) else 0
    while found := _PREFIX.match(line, at):
        flags.add(found[1])
        proxy, at = found[2] or found[3] or found[4] or proxy, found.end()
    return flags, proxy, line[at:].strip()


def parse(line: str) -> Command:
    if len(line) > MAX_COMMAND_CHARACTERS:
        raise NotUnderstood(f"The command has {len(line)} characters, and the limit is {MAX_COMMAND_CHARACTERS}.")
    flags, proxy, rest = _strip_prefix(line)
    if not rest:
        if line.lstrip().startswith("#") and not flags:
            return Command(None)
        raise NotUnderstood("The command is empty. Try: open URL")
    try:
        proxy = proxy and check_proxy(proxy)
    except ValueError as error:
        raise NotUnderstood(f"--proxy {error}.") from None
    words = _split(rest)
    if words[0] not in _FREE_TEXT:
        if refused := next(filter(None, map(_REFUSED_FLAG.match, words)), None):
            why = "the sandbox is the session, and gets its profile when it is made"
            raise NotUnderstood(f"{refused[1]} is not accepted: {why}.")
        if len(words) > 1 and words[-1] == "--json":
            words.pop()
    return Command(to_action(words), proxy)


def _split(text: str) -> list[str]:
    if script := re.fullmatch(r"eval\s+(?!-b\s|--base64\s)(.+)", text, re.DOTALL):
        # One quoted word is the script. Anything else is JavaScript as it stands, quotes included.
        with contextlib.suppress(ValueError):
            if script[1][0] in "'\"" and len(words := shlex.split(text)) == 2:
                return words
        return ["eval", script[1]]
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise NotUnderstood(f"{error}. Commands are split as in a shell.") from None
    if operator := _OPERATOR.search(_QUOTED.sub("", text)):
        advice = "Put it in quotes if it is part of an argument, or send several commands as a batch."
        raise NotUnderstood(f"This is not a shell, so {operator[0]} does nothing here. {advice}")
    return words or [""]
