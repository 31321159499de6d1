"""Actions for the mouse, single keys, scrolling and dialogs."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.navigation import Navigate
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import keyboard, pointer
from agentcore.browser.reading.elements import element_at, focused_element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError, Covered
from agentcore.security.gate.intent import Intent, Verb
from agentcore.security.gate.risk import find_risk

_EDITING_KEY = re.compile(r"(Shift\+)?(Tab|Space|Backspace|Delete|Home|End|Arrow\w+)|(Control|Meta)\w*\+[aczvx]")


def _click_plan(context: ActionContext, aim: pointer.Aim, count: int = 1, gesture: str = "") -> Plan:
    async def run() -> str:
        if aim.facts.checked is not None:
            context.gate.note_ticked(aim.facts)
        await pointer.click(aim, count)
        return f"{'Clicked' if count == 1 else 'Double-clicked'} {aim.facts}."

    summary = f"{'Click' if count == 1 else 'Double-click'} {aim.facts}"
    intent = Intent("activate", aim.facts, gesture=gesture if count == 1 else "double-click")
    return Plan(summary, intent, run, aim.element.world, starts_with_press=True)


async def _follow_instead(context: ActionContext, link: Facts) -> Plan | None:
    """Plan to open a covered link's address, if a click would plainly do only that. It saves the model a step."""
    intent = Intent("activate", link)
    leads_away = link.href.startswith("http") and link.href.partition("#")[0] != context.tab.url.partition("#")[0]
    if link.role != "link" or not leads_away or find_risk(intent):
        return None
    opening = await Navigate(url=link.href).plan(context)

    async def run() -> str:
        return f"The {link} is covered, so its address was opened instead. {await opening.run()}"

    return Plan(f"Follow {link}", intent, run)


class Click(Action, tool="click"):
    """Click a control."""

    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        element = await context.find(self.ref, to_click=True)
        try:
            return _click_plan(context, await pointer.aim_at(element))
        except Covered:
            if context.caller.source == "agent" and (plan := await _follow_instead(context, await element.facts())):
                return plan
            raise


class DoubleClick(Action, tool="double_click", for_model=False):
    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        return _click_plan(context, await pointer.aim_at(await context.find(self.ref)), count=2)


async def _aim_at_point(context: ActionContext, x: float, y: float, name: str = "point") -> pointer.Aim:
    """Aim at a point. In a skill the point is relative to its element, wherever that has moved to."""
    if (descriptor := context.caller.targets.get(name)) and descriptor.offset:
        found = await context.find(name)
        box = (await pointer.aim_at(found)).facts.box
        x, y = box.x + min(descriptor.offset[0], box.width - 1), box.y + min(descriptor.offset[1], box.height - 1)
        if (await element_at(context.tab, x, y)).handle != found.handle:
            raise Covered(f"Something else lies on that point of the {descriptor}.")
    element = await element_at(context.tab, x, y)
    await context.note_target(name, element, point=(x, y))
    return pointer.Aim(element, x, y, await element.facts())


class ClickCoordinates(Action, tool="click_coordinates"):
    """Click a point of the viewport, for what has no ref."""

    x: float
    y: float
    description: str = ""

    async def plan(self, context: ActionContext) -> Plan:
        aim = await _aim_at_point(context, self.x, self.y)
        if aim.facts.role != "canvas":
            return _click_plan(context, aim)
        # A canvas is one control that draws many, so a permit holds for one spot of it.
        across, down = (round(each, -1) for each in (aim.x - aim.facts.box.x, aim.y - aim.facts.box.y))
        return _click_plan(context, aim, gesture=f"at {across:g}, {down:g}")


class Hover(Action, tool="hover"):
    """Move the mouse onto a control, to open its menu or tooltip."""

    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        aim = await pointer.aim_at(await context.find(self.ref))

        async def run() -> str:
            await pointer.hover(aim)
            return f"The mouse is on {aim.facts}."

        return Plan(f"Hover over {aim.facts}", Intent("move", aim.facts, gesture="hover"), run, aim.element.world)


class Focus(Action, tool="focus", for_model=False):
    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        element = await context.find(self.ref)
        facts = await element.facts()

        async def run() -> str:
            if not await element.call("focus"):
                raise ActionError(f"The {facts} does not take the focus.")
            return f"Focused {facts}."

        return Plan(f"Focus {facts}", Intent("move", facts, gesture="focus"), run, element.world)


def _drag_plan(source: pointer.Aim, place: Facts, drag: Callable[[], Awaitable[None]]) -> Plan:
    async def run() -> str:
        await drag()
        return f"Dragged {source.facts} onto {place}."

    # A drag that ends where it began is a click, and one that ends on "Trash" is a delete.
    both = source.facts.model_copy(update={"text": place.name})
    intent = Intent("activate", both, gesture=f"drag onto “{place.control.name}”")
    return Plan(f"Drag {source.facts} onto {place}", intent, run, source.element.world)


class Drag(Action, tool="drag"):
    """Drag one control onto another."""

    ref: Ref
    to: Ref

    async def plan(self, context: ActionContext) -> Plan:
        destination = await context.find(self.to)
        source = await pointer.aim_at(await context.find(self.ref))
        return _drag_plan(source, await destination.facts(), lambda: pointer.drag(source, destination))


class DragCoordinates(Action, tool="drag_coordinates"):
    """Drag from one point of the viewport to another: for sliders, sorting, drawing, and what has no ref."""

    x: float
    y: float
    to_x: float
    to_y: float

    async def plan(self, context: ActionContext) -> Plan:
        start = await _aim_at_point(context, self.x, self.y)
        end = await _aim_at_point(context, self.to_x, self.to_y, "to_point")
        return _drag_plan(start, end.facts, lambda: pointer.drag_between(start, end))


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


class Scroll(Action, tool="scroll"):
    """Scroll most of a screen, or by `pixels`. With `ref`, scroll the pane that holds that control."""

    direction: Literal["up", "down", "left", "right"] = "down"
    pixels: int | None = Field(None, ge=0)
    ref: Ref | None = None

    async def plan(self, context: ActionContext) -> Plan:
        inside = await context.find(self.ref) if self.ref else None
        start = inside.world if inside else context.tab.chosen_frame or await context.tab.main()
        how = ("y" if self.direction in ("up", "down") else "x", -1 if self.direction in ("up", "left") else 1)

        async def run() -> str:
            world = start
            result = await world.call("scrollPane", inside and inside.handle, *how, self.pixels)
            while "frame" in result:
                world = await world.child(result["frame"])
                await pointer.begin_in(world)
                result = await world.call("scrollPane", None, *how, self.pixels)
            if not result["moved"]:
                return f"Nothing moved: there is no further to go {self.direction}."
            return f"Scrolled {self.direction} {result['moved']}px, with {max(0, result['left'])}px to go."

        return Plan(f"Scroll {self.direction}", Intent("move", gesture="scroll"), run, start)


class ScrollIntoView(Action, tool="scroll_into_view", for_model=False):
    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        element = await context.find(self.ref, first=True)

        async def run() -> str:
            if not await element.call("inspect", "visible"):
                raise ActionError("The target is hidden, so it cannot be scrolled into view.")
            await element.call("reveal")
            return "Scrolled it into view."

        return Plan(self.summary(), Intent("move", gesture="scroll"), run, element.world)


class AnswerDialog(Action, tool="dialog"):
    """Answer the open alert, confirm or prompt. `text` is for a prompt."""

    accept: bool = True
    text: str | None = None

    async def plan(self, context: ActionContext) -> Plan:
        tab = context.tab
        if (dialog := tab.dialog) is None:
            raise ActionError("No dialog is open.")

        async def run() -> str:
            tab.dialog = None
            if self.text:
                context.activity.note_entered(self.text)
            text = dialog.default_value if self.text is None else self.text
            await tab.guard(dialog.accept(text) if self.accept else dialog.dismiss())
            return f"{'Accepted' if self.accept else 'Dismissed'} the dialog."

        agrees = self.accept and dialog.type in ("confirm", "prompt")
        summary = f'{"Accept" if self.accept else "Dismiss"} the dialog "{dialog.message[:100]}"'
        gesture = "accept" if self.accept or dialog.type == "alert" else "dismiss"
        return Plan(summary, Intent("confirm" if agrees else "move", text=dialog.message, gesture=gesture), run)
