"""How a command's outcome is printed."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CommandResult:
    cmd: str
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0
    duration_ms: int = 0
    step: int | None = None
    pictures: list[str] = field(default_factory=list)  # data URLs, for an outside agent


def as_json(output: str, value: object, error: str, notes: list[str]) -> str:
    data = None if error else {"output": output, "value": value}
    return json.dumps({"success": not error, "data": data, "error": error or None, "notes": notes}, ensure_ascii=False)
