"""Sends keys and text to what has the focus."""

import asyncio
import re
import sys

from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, NotUnderstood, PageChanged

_KEYS_A_CALL = 50
_KEY_NAMES = {
    **{name.lower(): name for name in ("Enter", "Tab", "Escape", "Backspace", "Delete", "Space", "Home", "End")},
    **{name.lower(): name for name in ("PageUp", "PageDown", "Insert", "Shift", "Control", "Alt", "Meta")},
    **{alias.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right") for alias in (way, f"Arrow{way}")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
    "ctrl": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "option": "Alt",
    "esc": "Escape",
    "return": "Enter",
    "del": "Delete",
    " ": "Space",
    "\n": "Enter",
    "\r": "Enter",
}
_ON_A_MAC = {
    "y": "Shift+Meta+z",
    "home": "Meta+ArrowUp",
    "end": "Meta+ArrowDown",
    **{key.lower(): f"Alt+{key}" for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Backspace", "Delete")},
}


def spell_keys(chord: str) -> str:
    """Convert a chord such as `ctrl+a` to Playwright's key names."""
    return "+".join(_KEY_NAMES.get(key.lower(), key) for key in re.split(r"(?<=[^+])\+(?=.)", chord))


def for_platform(chord: str, platform: str) -> str:
    """The keys that do there what the chord is meant to. Control+a selects nothing on a Mac, and Meta+a elsewhere."""
    *modifiers, key = re.split(r"(?<=[^+])\+(?=.)", chord)
    if platform != "darwin" and modifiers == ["Meta"] and key in ("a", "c", "v", "x", "z"):
        return f"Control+{key}"
    if platform != "darwin" or "Control" not in (*modifiers, key) or {"Meta", "Alt"} & set(modifiers):
        return chord
    if key == "Control":
        return "+".join([*modifiers, "Meta"])
    is_command = len(key.removeprefix("Key").removeprefix("Digit")) == 1 or key in ("Enter", "NumpadEnter")
    on_mac = _ON_A_MAC.get(key.removeprefix("Key").lower(), f"Meta+{key}" if is_command else None)
    return "+".join([*(each for each in modifiers if each != "Control"), on_mac]) if on_mac else chord


async def press(tab: Tab, chord: str, motion: str = "press") -> None:
    chord = for_platform(chord, sys.platform)
    try:
        await tab.guard(getattr(tab.page.keyboard, motion)(chord))
    except PageChanged:
        return  # the key closed its tab
    except ActionError as error:
        if "Unknown key" not in str(error):
            raise
        for modifier in {"Control", "Shift", "Alt", "Meta"} & set(chord.split("+")):
            await tab.guard(tab.page.keyboard.up(modifier))
        raise NotUnderstood(f"{error}. Keys look like Enter, ArrowDown, a or Control+a.") from None


async def insert(tab: Tab, text: str, *, with_key: bool = True) -> None:
    """Insert text between a keydown and a keyup, as an input method does. Some fields listen only for keyup."""
    if not with_key:
        await tab.send("Input.insertText", {"text": text})
        return
    key = {"key": "Unidentified", "windowsVirtualKeyCode": 229}
    await asyncio.gather(
        tab.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **key}),
        tab.send("Input.insertText", {"text": text}),
        tab.send("Input.dispatchKeyEvent", {"type": "keyUp", **key}),
    )


async def type_keys(tab: Tab, text: str) -> None:
    """Type key by key. Line breaks and tabs are inserted, since as keys they could submit or leave the field."""
    keyboard = tab.page.keyboard
    for run in re.findall(rf"[\r\n\t]+|[^\r\n\t]{{1,{_KEYS_A_CALL}}}", text):
        await tab.guard(keyboard.insert_text(run) if run[0] in "\r\n\t" else keyboard.type(run))
