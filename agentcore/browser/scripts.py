"""Loads the JavaScript that runs in pages: `HINTS` in the page's own world, `WORLD` in our isolated one."""

import json
import re
from graphlib import TopologicalSorter
from pathlib import Path

_FOLDER = Path(__file__).parent / "js"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
# A form's field hides the form's member of the same name, in every world. So the bundle calls these by other names.
_DOM_MEMBERS = """
    addEventListener checkVisibility childElementCount childNodes children classList className clientHeight clientWidth
    cloneNode closest compareDocumentPosition contains dispatchEvent firstChild firstElementChild focus getAttribute
    getAttributeNames getBoundingClientRect getClientRects getElementsByTagName getRootNode hasAttribute hasAttributes
    hasChildNodes innerText isConnected isContentEditable localName matches nextElementSibling nextSibling nodeType
    offsetHeight offsetParent offsetWidth outerHTML parentElement parentNode previousElementSibling previousSibling
    querySelector querySelectorAll scrollBy scrollHeight scrollIntoView scrollLeft scrollTo scrollTop scrollWidth
    shadowRoot textContent
"""
_DOM_MEMBER = re.compile(rf"(?<![\\.])\.(?:{'|'.join(_DOM_MEMBERS.split())})\b")


def _compact(source: str) -> str:
    """Drop indentation and lines of comment, and escape what is not ASCII. Every new page is sent the result."""
    lines = (line for line in map(str.strip, source.splitlines()) if line and not line.startswith("//"))
    return re.sub(r"[^\x00-\x7f]+", lambda text: json.dumps(text[0])[1:-1], "\n".join(lines))


def _bundle(folder: Path) -> str:
    """Joins ES modules into one expression, since DevTools cannot load modules. They share one scope."""
    sources = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(source) for name, source in sources.items()}).static_order()
    body = "".join(re.sub(r"^export ", "", _IMPORT.sub("", sources[name]), flags=re.MULTILINE) for name in order)
    body = f"const DOM_MEMBERS = {json.dumps(_DOM_MEMBERS.split())};\n" + _DOM_MEMBER.sub(r"\g<0>$", body)
    body = _compact(body)
    return f'globalThis.pilothouse ??= (() => {{"use strict";\n{body}\nreturn api;}})()'


_IN_THE_PAGES_WORLD = ("blocked_apis.js", "listeners.js", "timers.js", "clipboard.js", "pdf_blobs.js")
HINTS = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in _IN_THE_PAGES_WORLD)
LARGE_BODIES = _compact((_FOLDER / "large_bodies.js").read_text(encoding="utf-8"))  # a function of the limit
WORLD = _bundle(_FOLDER / "world")
