"""Puts text into fields and reads it back."""

import contextlib
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from agentcore.browser.input import editor, segments
from agentcore.browser.input.editor import FieldAim
from agentcore.browser.input.keystrokes import insert, press, spell_keys, type_keys
from agentcore.browser.input.pointer import Aim, click
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.phrases import Splice
from agentcore.errors import ActionError, NotUnderstood, PageChanged
from agentcore.text import shorten

__all__ = ["PICKERS", "append", "fill", "is_segment", "press", "spell_keys"]
PICKERS = frozenset({"date", "time", "month", "week", "datetime-local", "range", "color"})
_MOST_STEPS = 1000


async def fill(aim: Aim, text: str) -> str:
    """Replaces the field's content, and returns what it holds afterwards."""
    if aim.facts.type in PICKERS:
        with contextlib.suppress(PageChanged):  # a filter may load another page as soon as it changes
            return await _set_picker(aim, text)
        return text
    if is_segment(aim, text):
        return await _fill_segments(aim, text)
    if aim.facts.role == "slider" and not aim.facts.editable:
        return await _step_to(aim, text)
    field, prepared = await _focus(aim, replace=True)
    if prepared["isCode"]:
        return await _write_code(aim, field, text, replace=True)
    if prepared["oneLine"]:
        text = re.sub(r"\r?\n", " ", text.strip("\r\n"))
    if 1 < prepared["most"] < len(text):
        raise ActionError(f"The field takes {prepared['most']} characters, and the text has {len(text)}.")
    if not (text or prepared["before"]):
        return ""  # a key in an empty field can remove the tag before it
    try:
        if prepared["most"] == 1 and text:
            held = await _fill_boxes(field, text)
        else:
            held = await _replace(field, text, is_empty=not prepared["before"], with_key=not _is_unheard(aim))
    except PageChanged:
        return text  # the text was complete, and the page moved on by itself
    if not _holds_text(held, text):
        raise ActionError(f"The field did not take the text. It holds {_quote(aim, held)}.")
    return held


def is_segment(aim: Aim, text: str) -> bool:
    """Whether the target is typed into as a part of a date is. An input element counts only if given a whole date."""
    return aim.facts.role == "spinbutton" and (aim.facts.tag != "input" or bool(re.search(r"\d[-/:]\d", text)))


async def _fill_segments(aim: Aim, text: str) -> str:
    if aim.facts.disabled:
        raise ActionError(f"The {aim.facts} is disabled.")
    try:
        await segments.fill(aim.element, text)
    except segments.NotTaken:
        if aim.facts.editable or _number(text) is None:
            raise
        return await _step_to(aim, text)
    except PageChanged:
        pass  # a filter may load another page as soon as the date is complete
    return text


async def _write_code(aim: Aim, field: Element, text: str, *, replace: bool) -> str:
    content, text = await editor.read(field), text.replace("\r\n", "\n")
    wanted = text if replace else content.text + text
    if wanted != content.text:
        await editor.apply(field, content, [Splice(0 if replace else len(content.text), len(content.text), text)])
        content = await editor.read_if_there(field) or content
    if content.text.split() != wanted.split():
        raise ActionError(f"The editor did not take the text. It holds {_quote(aim, content.text)}.")
    return content.text


async def _replace(field: Element, text: str, *, is_empty: bool, with_key: bool) -> str:
    await (insert(field.tab, text, with_key=with_key) if text else press(field.tab, "Delete"))
    if _holds_text(held := await _read_back(field), text):
        return held
    # Input masks react only to key presses, so type the text instead.
    if held or not is_empty:
        await field.call("prepareTyping", True)
        await press(field.tab, "Backspace")
    await type_keys(field.tab, text)
    held = await _read_back(field)
    if text and held.startswith(text) and not _holds_text(held, text):
        await press(field.tab, "Delete")  # a suggestion that the page has added, selected, after the text
        return await _read_back(field)
    return held


async def _fill_boxes(first: Element, text: str) -> str:
    """Type a code into one-character boxes. Each is selected first, since a full box takes no key."""
    for at, character in enumerate(text):
        await first.world.ask_afterwards("selectBox", at == 0)
        await type_keys(first.tab, character)
    return await _read_back(first)


async def append(aim: Aim, text: str) -> str:
    """Types key by key after what is there, and returns what the field holds afterwards."""
    field, prepared = await _focus(aim, replace=False)
    if prepared["isCode"]:
        return await _write_code(aim, field, text, replace=False)
    if prepared["oneLine"] and "\n" in text:
        raise NotUnderstood("This field has one line. Type the text without a line break, then press Enter.")
    if prepared["oneLine"] and prepared["before"]:
        await press(field.tab, "End")
    await type_keys(field.tab, text)
    try:
        held = await _read_back(field)
    except PageChanged:
        return text
    *tags, rest = re.split(r"[,;]", text)  # a field for tags takes each finished one out of itself
    if tags and held.strip() == rest.strip():
        return held
    if _letters(text) not in _letters(held) or _lost_punctuation(held, text) or (text and held == prepared["before"]):
        raise ActionError(f"The field did not take the text. It holds {_quote(aim, held)}.")
    return held


async def _focus(aim: Aim, *, replace: bool) -> tuple[Element, dict[str, Any]]:
    if not aim.facts.editable and aim.facts.role not in ("textbox", "searchbox", "combobox", "spinbutton"):
        hint = " Use fill." if aim.facts.type in PICKERS else ""
        raise ActionError(f"The {aim.facts} takes no text.{hint}")
    if aim.facts.tag == "select":
        raise ActionError(f"The {aim.facts} is a list. Select an option in it.")
    if isinstance(aim, FieldAim) and (aim.unheard or not aim.drawn):
        prepared = await aim.element.begin_with("prepareTyping", replace)
    else:
        prepared = await click(aim, then=("prepareTyping", aim.element.handle, replace))
    return Element(aim.element.world, prepared["handle"]), prepared


def _is_unheard(aim: Aim) -> bool:
    return isinstance(aim, FieldAim) and aim.unheard


async def _read_back(field: Element) -> str:
    return str(await field.ask_afterwards("readBack", True))


async def _set_picker(aim: Aim, text: str) -> str:
    field = aim.element
    if aim.facts.disabled:
        raise ActionError(f"The {aim.facts} is disabled.")
    value: str = await field.call("pickerValue", text.strip())
    if value and aim.facts.type != "color":
        try:
            at_minimum = await field.call("setSilently", value)
            await press(field.tab, "ArrowUp" if at_minimum else "ArrowDown")
        finally:
            await field.world.call("unmute")
        moved = await field.call("readBack", False) != value
        if moved:
            await press(field.tab, "ArrowDown" if at_minimum else "ArrowUp")
        if moved and await _read_back(field) == value:
            return value
    await field.call("setValue", value)
    if (held := await _read_back(field)) != value:
        raise ActionError(f"The field did not take the value. It holds {_quote(aim, held)}.")
    return value


async def _step_to(aim: Aim, text: str) -> str:
    """Moves a slider that a script draws, with the arrow keys."""
    slider = aim.element
    now, least, most = await slider.call("sliderState")
    if (number := _number(text)) is None or not least <= (wanted := float(number)) <= most:
        raise ActionError(f"The {aim.facts} takes a number from {least} to {most}.")
    if aim.facts.disabled or not await slider.call("focus"):
        raise ActionError(f"The {aim.facts} takes no keys. Drag it instead.")
    for up, down in (("ArrowUp", "ArrowDown"), ("ArrowRight", "ArrowLeft")):
        first = now
        for _ in range(_MOST_STEPS):
            if now == wanted:
                return text
            await press(slider.tab, up if now < wanted else down)
            before, (now, *_) = now, await slider.call("sliderState")
            if abs(now - wanted) >= abs(before - wanted):
                break
        if now != first:
            break
    raise ActionError(f"The {aim.facts} stopped at {now}.")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _number(text: str) -> Decimal | None:
    try:
        # A comma before three digits groups them. Any other is a decimal mark.
        number = Decimal(re.sub(r"[\s$€£¥%]|,(?=(\d\d,)*\d{3}(?!\d))", "", text).replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _lost_punctuation(held: str, text: str) -> bool:
    """Whether the field dropped an @ or a decimal mark, which changes the meaning: 12.50 is not 1250."""
    has_fraction = re.fullmatch(r"\d+[.,](\d?[1-9]|[1-9]0)", text.strip())
    return ("@" in text and "@" not in held) or bool(has_fraction and not re.search(r"\d\D\d", held))


def _holds_text(held: str, text: str) -> bool:
    """Whether the field holds the text, allowing for the punctuation, case and country code that a mask adds."""
    if held.split() == text.split():
        return True
    wanted, got = _number(text), _number(held)
    if wanted is not None and got is not None and not held.startswith("+"):
        return wanted == got
    if _lost_punctuation(held, text):
        return False
    if not _letters(text):
        return not text and not _letters(re.sub(r"^\+\d{1,3}", "", held))
    return _letters(text) in (_letters(held), _letters(re.sub(r"^\+\d{1,3}", "", held)))


def _quote(aim: Aim, held: str) -> str:
    return f"{len(held)} characters" if aim.facts.kind in ("password", "code") else f'"{shorten(held, 200)}"'
