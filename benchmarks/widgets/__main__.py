"""Works real widget libraries and editors by commands. Usage: python -m benchmarks.widgets [LIBRARY...]

Prints a table, and each failure's cause on standard error. `install_widgets` fills WIDGETS_DIR.
"""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.sheets import records_in
from benchmarks.sites import serve
from benchmarks.tools import Pilothouse
from benchmarks.widgets.targets import with_refs
from benchmarks.widgets.tasks import LIBRARIES, UPLOAD, Task

WIDGETS = Path(os.environ.get("WIDGETS_DIR", Path(tempfile.gettempdir()) / "pilothouse-widgets"))


class Failure(Exception):
    pass


class Worker:
    """Does tasks in one sandbox, and loads a page again only if an earlier task may have spoilt it for the next."""

    def __init__(self, server: Pilothouse) -> None:
        self._server, self._site = server, serve(WIDGETS / "site")
        self._session = server.call("/v1/sandboxes", {"policy": "open"})["id"]  # no card for the checks' scripts
        self._files = f"/v1/sandboxes/{self._session}/filesystem"
        server.call(f"{self._files}/files", {"path": UPLOAD["name"], "content": UPLOAD["text"]}, "PUT")
        self._usable_page = ""
        self._changed: set[str] = set()

    def _run(self, command: str) -> str:
        code, output = self._server.run(command, self._session)
        if code:
            raise Failure(f"{command}: {output}")
        return output

    def _state(self) -> Any:
        return json.loads(self._run("eval JSON.stringify(state())"))

    def _step(self, command: str) -> str:
        if command.startswith("see "):
            if not re.search(command.removeprefix("see "), self._run("snapshot")):
                raise Failure(f"{command}: the snapshot does not show it")
            return ""
        return self._run(with_refs(command, self._run("snapshot")) if "{" in command else command)

    def _check_file(self, path: str, expected: list[dict[str, str]]) -> None:
        """Other columns, such as one of tick boxes, may be there too."""
        records = records_in(path, self._server.fetch(f"{self._files}/download?path={path}"))
        if len(records) != len(expected):
            raise Failure(f"{path} has {len(records)} rows, not {len(expected)}")
        for record, wanted in zip(records, expected, strict=True):
            if not wanted.items() <= record.items():
                raise Failure(f"{path} has {record}, not {wanted}")

    def do(self, page: str, task: Task) -> None:
        if page != self._usable_page or self._changed & task.state.keys():
            self._run(f"open {self._site}/{page}.html")
            self._run("wait --fn window.state")
            self._changed.clear()
        self._usable_page, before = "", self._state()
        outputs = [self._step(command) for command in task.commands]
        now = self._state()
        for key, wanted in task.state.items():
            if not (wanted(now.get(key), before.get(key)) if callable(wanted) else now.get(key) == wanted):
                raise Failure(f"{key} is {now.get(key)!r}")
        if task.output and outputs[-1] != now[task.output]:
            raise Failure(f"it printed {len(outputs[-1])} characters, and the text has {len(now[task.output])}")
        if task.file:
            self._check_file(*task.file)
        self._changed |= task.state.keys()
        self._usable_page = "" if task.moves_rows else page


def failed_tasks(worker: Worker, name: str) -> list[str]:
    failed = []
    for task in LIBRARIES[name].tasks:
        try:
            worker.do(task.page or name, task)
        except (Failure, LookupError) as error:
            print(f"{name}, {task.name}: {str(error).strip()[:400]}", file=sys.stderr)
            failed.append(task.name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help=f"default: {' '.join(LIBRARIES)}")
    names = parser.parse_args().libraries or list(LIBRARIES)
    if unknown := set(names) - LIBRARIES.keys():
        parser.error(f"no library {', '.join(unknown)}. Choose from {', '.join(LIBRARIES)}")
    if not (WIDGETS / "site").is_dir():
        parser.error(f"no pages in {WIDGETS}. Run benchmarks/install_widgets")
    with contextlib.closing(Pilothouse()) as server:
        worker = Worker(server)
        failures = {name: failed_tasks(worker, name) for name in names}
    print("| Library | Version | Tasks | Passed | Failed |\n|---|---|--:|--:|---|")
    for name, failed in failures.items():
        library = LIBRARIES[name]
        version = json.loads((WIDGETS / "node_modules" / library.package / "package.json").read_text())["version"]
        count = len(library.tasks)
        print(f"| {library.title} | {version} | {count} | {count - len(failed)} | {', '.join(failed)} |")
    return int(any(failures.values()))


if __name__ == "__main__":
    sys.exit(main())
