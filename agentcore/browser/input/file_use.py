"""Tells whether a page took the files that it was given. An emptied field says nothing: most uploaders empty it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.text import shorten

_SOURCE = (Path(__file__).parents[1] / "js" / "file_use.js").read_text(encoding="utf-8").replace("export ", "", 1)
_WATCH = f"function () {{\n{_SOURCE}\nreturn watchFileUse(this) }}"
NO_WAY_IN = "The target was clicked, but no file chooser opened, and it takes no drop. Choose the file field itself."
_REFUSAL = re.compile(
    r"too (large|big|small|many|long)|(larger|bigger) than|exceeds|not (an? )?(allowed|supported|accepted|permitted)"
    r"|unsupported|(invalid|wrong) (file|type|format)|(type|size) must|only .*\b(allowed|accepted|supported)"
    r"|(can(no|.)t|could ?n.?t|failed to)( be)? upload|upload failed|(is|was) (rejected|refused)",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\b(not?|only|must|too|cannot|\w+n.t|(fail|error|invalid|reject|refus|ignor)\w*)\b", re.I)


class Use(BaseModel):
    """What js/file_use.js saw."""

    read: list[str] = []  # the files that the page read or sent
    in_field: list[str] = []
    let_go: list[str] = []  # those that were garbage-collected, or whose drop changed no text
    new_lines: list[str] = []
    naming_lines: list[str] = []  # those, new or not, that hold a file's name
    error_lines: list[str] = []  # new ones that the page marks as an error or an alert


def _saying(pattern: re.Pattern[str], lines: list[str], names: list[str]) -> list[str]:
    """The lines that match, whatever the files are called."""
    any_name = "|".join(map(re.escape, names))
    return [line for line in lines if pattern.search(re.sub(any_name, "", line))]


def is_refusal(message: str, names: list[str]) -> bool:
    return bool(_saying(_REFUSAL, [message], names))


def _quoted(lines: list[str]) -> str:
    return f' The page says: "{shorten(" ".join(dict.fromkeys(lines)), 300)}"' if lines else ""


def judge(use: Use, names: list[str]) -> str:
    """Raise if the page refused or discarded a file. Otherwise return what it said that the caller should know."""
    unused = [name for name in names if name not in use.read + use.in_field]
    # Once the page has read the files, its new text may be their content.
    if refusals := _saying(_REFUSAL, use.error_lines if set(names) <= set(use.read) else use.new_lines, names):
        raise ActionError(f"The page refused {'a' if len(names) > 1 else 'the'} file.{_quoted(refusals)}")
    negative = _saying(_NEGATIVE, use.naming_lines, names) + use.error_lines
    # A file that is given for the second time may change nothing in the page.
    listing = [
        line for line in use.naming_lines if line not in negative and (line in use.new_lines or not use.new_lines)
    ]
    if lost := [name for name in unused if name in use.let_go and not any(name in line for line in listing)]:
        others = " It took the rest." if len(lost) < len(names) else ""
        why = _quoted(use.error_lines or use.new_lines) or " Check which types and sizes it takes."
        raise ActionError(f"The page discarded {', '.join(lost)}.{others}{why}")
    return _quoted(use.error_lines)


async def run_in_page(world: World, object_id: str, function: str, *, by_value: bool = True) -> Any:
    """Call a function on an object of the page's own world. Returns None if the page makes it fail."""
    call = {"objectId": object_id, "functionDeclaration": function, "returnByValue": by_value}
    reply = await world.send("Runtime.callFunctionOn", call)
    return None if "exceptionDetails" in reply else reply["result"].get("value" if by_value else "objectId")


@dataclass(frozen=True)
class Watch:
    world: World
    report: str | None  # the function that ends the watch

    @classmethod
    async def begin(cls, world: World, target: str) -> "Watch":
        return cls(world, await run_in_page(world, target, _WATCH, by_value=False))

    async def end(self) -> Use:
        seen = self.report and await run_in_page(self.world, self.report, "function () { return this() }")
        return Use.model_validate(seen or {})

    async def verdict(self, names: list[str], *, needs_a_sign: bool) -> str:
        """Judge what the page did, once it has settled. With `needs_a_sign`, to do nothing is to refuse."""
        use = await self.end()
        if needs_a_sign and not (use.read or use.new_lines):
            raise ActionError(NO_WAY_IN)
        if set(names) - {*use.read, *use.in_field}:  # a file that the page keeps for later survives a collection
            await self.world.send("HeapProfiler.collectGarbage", {})
            use = await self.end()
        return judge(use, names)
