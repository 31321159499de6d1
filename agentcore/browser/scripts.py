"""Loads the JavaScript that runs in pages: `HINTS` in the page's own world, `WORLD` in our isolated one."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

_FOLDER = Path(__file__).parent / "js"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)


def _bundle(folder: Path) -> str:
    """Joins ES modules into one expression, since DevTools cannot load modules. They share one scope."""
    sources = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(source) for name, source in sources.items()}).static_order()
    body = "".join(re.sub(r"^export ", "", _IMPORT.sub("", sources[name]), flags=re.MULTILINE) for name in order)
    return f'globalThis.pilothouse ??= (() => {{"use strict";\n{body}\nreturn api;}})()'


_IN_THE_PAGES_WORLD = ("blocked_apis.js", "listeners.js", "timers.js", "clipboard.js")
HINTS = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in _IN_THE_PAGES_WORLD)
WORLD = _bundle(_FOLDER / "world")
