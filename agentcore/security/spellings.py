"""The ways in which a page or a request may spell a secret."""

import base64
import html
import re

SHORTEST_FRAGMENT = 6
TELLING_BEGINNING = 12
_LOOKALIKES = {'"': ["'", '\\"', "&quot;"], "'": ["&#39;"], "|": ["¦"], " ": ["+"], "\\": ["\\\\"], "/": ["\\/"]}


def encodings(value: str) -> list[str]:
    """List the value's encodings. Base64 depends on where in a text it starts, so all three cases are here."""
    raw, found = value.encode(), [value[::-1], value.encode().hex()]
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        stable = encoded[(0, 2, 3)[offset] : (offset + len(raw)) * 8 // 6]
        found += [stable, stable.replace("+", "-").replace("/", "_")]
    found.append(base64.b64encode(raw).decode())
    return sorted({text for text in found if len(text) >= SHORTEST_FRAGMENT}, key=len, reverse=True)


def _spellings(character: str) -> str:
    percent = "".join(f"%{byte:02x}" for byte in character.encode())
    escaped = "".join(f"\\u{unit}" for unit in re.findall("....", character.encode("utf-16-be").hex()))
    forms = [percent.replace("%", "%25"), percent, escaped, f"&#{ord(character)};", html.escape(character)]
    forms = sorted({*forms, *_LOOKALIKES.get(character, []), character}, key=len, reverse=True)
    return "(?:" + "|".join(map(re.escape, forms)) + ")"


def pattern_of(value: str) -> re.Pattern[str]:
    """Make a pattern that matches the value however each character is escaped, spaced out, or cut short."""
    gap = r"[\s,·-]{0,2}?" if len(value) >= SHORTEST_FRAGMENT else ""
    characters = [r"(?:\s|\+|%20)*?" if each.isspace() else _spellings(each) for each in value]
    head, tail = characters[:SHORTEST_FRAGMENT], characters[SHORTEST_FRAGMENT:]
    spelt = gap.join(head) + "".join(f"(?:{gap}{each}|(?=…|\\.\\.\\.))" for each in tail)
    forms = [spelt, *map(re.escape, encodings(value))]
    beginning, rest = value[:TELLING_BEGINNING], value[TELLING_BEGINNING:]
    if rest and not beginning.isalpha():  # a plain word would be taken out of every page that uses it
        forms.append("".join(map(_spellings, beginning)) + "".join(f"{re.escape(each)}?+" for each in rest))
    return re.compile("|".join(forms), re.IGNORECASE)
