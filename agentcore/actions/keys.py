"""Actions that press keys."""

import re
from dataclasses import replace
from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan
from agentcore.browser.input import keyboard
from agentcore.browser.reading.elements import focused_element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError
from agentcore.security.gate.intent import Intent, Verb

_EDITING_KEY = re.compile(r"(Shift\+)?(Tab|Space|Backspace|Delete|Home|End|Arrow\w+)|(Control|Meta)\w*\+[aczvx]")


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


class PressKey(Action, tool="press_key"):
    """Press a key or a chord, such as Enter, Escape, ArrowDown or Control+a."""

    key: str = Field(min_length=1, max_length=40)

    async def plan(self, context: ActionContext) -> Plan:
        return await self._plan(context, "press")

    async def _plan(self, context: ActionContext, motion: str) -> Plan:
        if "focus" in context.caller.targets and not await (await context.find("focus")).call("focus"):
            raise ActionError(f"The {context.caller.targets['focus']} does not take the focus.")
        chord, element = keyboard.spell_keys(self.key), await focused_element(context.tab)
        facts = await element.facts()
        if on_control := facts.tag not in ("body", "html"):
            await context.note_target("focus", element)
        pressed = "+".join([*context.held_keys, chord])
        verb = _key_verb(pressed, facts)
        intent = Intent(verb, facts if on_control else None, gesture=_key_gesture(pressed, verb, facts))

        async def run() -> str:
            if intent.verb == "enter":
                context.gate.note_entered(facts, await element.call("inspect", "entered") + chord[-1])
            elif facts.checked is not None:
                context.gate.note_ticked(facts)
            await keyboard.press(context.tab, chord, motion)
            context.held_keys = context.held_keys | {chord} if motion == "down" else context.held_keys - {chord}
            return f"Pressed {chord}." if motion == "press" else f"{chord} is {motion}."

        if facts.kind in ("password", "code") and len(chord) == 1:
            return Plan(f"Press a key in {facts}", intent, run, element.world)
        return Plan(f"Press {chord}" + (f" in {facts}" if on_control else ""), intent, run, element.world)


class MoveKey(PressKey, tool="move_key", for_model=False):
    motion: Literal["down", "up"]

    async def plan(self, context: ActionContext) -> Plan:
        return replace(await self._plan(context, self.motion), summary=f"Key {self.motion}: {self.key}")
