"""Actions that press keys."""

import re
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.entry import around, hidden_text, shown_text, text_to_type
from agentcore.actions.registry import Action, Plan
from agentcore.browser.input import editor, keystrokes
from agentcore.browser.reading.elements import Element, focused_element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError, NotUnderstood
from agentcore.security.gate.intent import Intent, Verb
from agentcore.security.secrets import PLACEHOLDER

_EDITING_KEY = re.compile(r"(Shift\+)?(Tab|Space|Backspace|Delete|Home|End|Arrow\w+)|(Control|Meta)\w*\+[aczvx]")
_PRESSED_BY_SPACE = ("button", "link", "menuitem", "option", "tab", "treeitem", "clickable", "file")


def _key_verb(chord: str, focused: Facts) -> Verb:
    *modifiers, key = chord.split("+")
    shortcut = bool({"Control", "Meta", "ControlOrMeta"} & set(modifiers))
    if (shortcut and key.lower() in ("c", "x", "keyc", "keyx", "insert")) or chord == "Shift+Delete":
        return "copy"
    if key in ("Enter", "NumpadEnter"):
        return "submit" if focused.tag == "input" and focused.role != "button" else "activate"
    if focused.editable:
        return "enter" if len(key) == 1 and not shortcut else "move"
    return "activate" if key == "Space" else "move"


def _key_gesture(chord: str, verb: Verb, focused: Facts) -> str:
    """The gesture that the gate is told. Empty for a key that is part of typing, or that acts as a click."""
    if not focused.editable:
        return "" if verb == "activate" and "+" not in chord else chord
    return "" if verb == "enter" or _EDITING_KEY.fullmatch(chord) else chord


async def _focused(context: ActionContext, *, restores: bool) -> tuple[Element, Facts]:
    """What has the focus. The first key of a skill's step `restores` the focus that it was recorded with."""
    if restores and "focus" in context.caller.targets and not await (await context.find("focus")).call("focus"):
        raise ActionError(f"The {context.caller.targets['focus']} does not take the focus.")
    element = await focused_element(context.tab)
    facts = await element.facts()
    if restores and facts.tag not in ("body", "html"):
        await context.note_target("focus", element)
    return element, facts


class PressKey(Action, tool="press_key", in_skills="acts"):
    """Press a key or a chord, such as Enter, Escape, ArrowDown or Control+a."""

    may_navigate: ClassVar = True
    is_first: ClassVar[bool] = True
    key: str = Field(min_length=1, max_length=40)

    async def plan(self, context: ActionContext) -> Plan:
        return await self._plan(context, "press")

    async def _plan(self, context: ActionContext, motion: str) -> Plan:
        chord, (element, facts) = keystrokes.spell_keys(self.key), await _focused(context, restores=self.is_first)
        on_control = facts.tag not in ("body", "html")
        pressed = "+".join([*context.held_keys, chord])
        verb = _key_verb(pressed, facts)
        intent = Intent(verb, facts if on_control else None, gesture=_key_gesture(pressed, verb, facts))

        async def run() -> str:
            if intent.verb == "enter":
                context.gate.entries.note_entered(facts, await element.call("inspect", "entered") + chord[-1])
            elif facts.checked is not None:
                context.gate.entries.note_ticked(facts)
            await keystrokes.press(context.tab, chord, motion)
            context.held_keys = context.held_keys | {chord} if motion == "down" else context.held_keys - {chord}
            if facts.kind in ("password", "code") and len(chord) == 1 and motion == "press":
                return "Pressed a key."
            return f"Pressed {chord}." if motion == "press" else f"{chord} is {motion}."

        if facts.kind in ("password", "code") and len(chord) == 1:
            return Plan(f"Press a key in {facts}", intent, run, element.world)
        return Plan(f"Press {chord}" + (f" in {facts}" if on_control else ""), intent, run, element.world)


class MoveKey(PressKey, tool="move_key", for_model=False, in_skills="acts"):
    may_navigate: ClassVar = False
    motion: Literal["down", "up"]

    async def plan(self, context: ActionContext) -> Plan:
        return replace(await self._plan(context, self.motion), summary=f"Key {self.motion}: {self.key}")


class LaterKey(PressKey):
    """A key that follows another, and so goes wherever that left the focus."""

    is_first: ClassVar[bool] = False


class PressKeys(Action, tool="press_keys", in_skills="acts"):
    """Press several keys or chords in turn."""

    may_navigate: ClassVar = True
    keys: list[Annotated[str, Field(min_length=1, max_length=40)]] = Field(min_length=1, max_length=100)

    def parts(self) -> list[Action]:
        return [PressKey(key=self.keys[0]), *(LaterKey(key=key) for key in self.keys[1:])]

    def summary(self) -> str:
        has_characters = any(len(key) == 1 for key in self.keys)  # they may spell a password
        return f"Press {len(self.keys)} keys" if has_characters else f"Press {', '.join(self.keys)}"


class TypeLine(Action):
    """The part of `keyboard_type` between two presses of Enter or Tab. `whole` is the text that it is part of."""

    tool: ClassVar[str] = "keyboard_type"
    effect = "page"
    text: str
    whole: str
    is_first: bool

    async def plan(self, context: ActionContext) -> Plan:
        element, facts = await _focused(context, restores=self.is_first)
        on_control = facts.editable or facts.tag not in ("body", "html")
        if not facts.editable and PLACEHOLDER.search(self.text):
            raise NotUnderstood("A secret goes only into a field, and none has the focus.")
        if not facts.editable and " " in self.text and (facts.role in _PRESSED_BY_SPACE or facts.checked is not None):
            raise ActionError(f"The {facts} has the focus, and a space would press it. Click a field first.")
        if hidden_text(facts, self.text):
            context.activity.passwords.add(self.whole)  # the whole is what the log records
        what = shown_text(context, facts, self.text) + (f" into {facts}" if on_control else "")
        before: editor.Content | None = None
        result = ""

        async def run() -> str:
            nonlocal before, result
            text = await text_to_type(context, element, facts, self.text)
            if facts.editable and facts.role != "spinbutton":
                before = await editor.read(element)
                result = before.text[: before.start] + text + before.text[before.end :]
                if before.most > 1:  # a box for one character passes the rest on
                    editor.require_room(before, result)
                context.gate.entries.note_outcome(facts, before.text, result)
            await keystrokes.type_keys(context.tab, text)
            return ""

        async def verify() -> str:
            if not facts.editable:
                return f"Typed {what}. No text field has the focus, so see whether the page took the keys."
            after = before and await editor.read_if_there(element)
            if before and after == before and "redrawn" not in context.tab.reactions:
                raise ActionError(f"The {facts} did not take the text. It may be read-only.")
            if before and after and not (after.holds(result) or facts.kind):
                return f"Typed {what}. It now reads: {around(context, after.text, before.start, after.end)}"
            return f"Typed {what}."

        intent = Intent("enter", facts if on_control else None, self.text, "" if facts.editable else "typing")
        return Plan(f"Type {what}", intent, run, element.world, dialog_completes=False, verify=verify)


class KeyboardType(Action, tool="keyboard_type", in_skills="enters"):
    """Type at the caret of what has the focus. A line break presses Enter, and a tab Tab."""

    parameters: ClassVar = ("text",)
    text: str = Field(min_length=1)

    def parts(self) -> list[Action]:
        parts: list[Action] = []
        for piece in re.findall(r"\r\n|[\r\n\t]|[^\r\n\t]+", self.text):
            if piece[0] in "\r\n\t":
                parts.append((LaterKey if parts else PressKey)(key="Tab" if piece == "\t" else "Enter"))
            else:
                parts.append(TypeLine(text=piece, whole=self.text, is_first=not parts))
        return parts

    def summary(self) -> str:
        return f"Type {len(self.text)} characters"
