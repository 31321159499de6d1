"""Actions for the mouse and for dialogs."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from agentcore.actions.context import ActionContext
from agentcore.actions.navigation import Navigate
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import dragging, keystrokes, pointer
from agentcore.browser.reading.elements import Element, element_at
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError, Covered
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.risk import find_risk


def _click_plan(
    context: ActionContext, aim: pointer.Aim, count: int = 1, gesture: str = "", button: pointer.Button = "left"
) -> Plan:
    kind = "double-click" if count > 1 else "click" if button == "left" else f"{button}-click"
    target = f"{aim.facts}, through the layer that lies over the target" if aim.layer else str(aim.facts)

    async def run() -> str:
        if aim.facts.checked is not None and button == "left":
            context.gate.entries.note_ticked(aim.facts)
        await pointer.click(aim, count, button=button)
        return f"{kind.capitalize()}ed {target}."

    # A permit for a plain click on the control covers no other button, and no layer that is known only by the control.
    ways = [gesture if kind == "click" else kind, "through a layer" if aim.layer else ""]
    intent = Intent("activate", aim.facts, gesture=" ".join(filter(None, ways)))
    return Plan(f"{kind.capitalize()} {aim.facts}", intent, run, aim.element.world, begins_itself=True)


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


async def _press_instead(context: ActionContext, element: Element) -> Plan:
    """Plan to work a control of a canvas's fallback content by key, since it has no place to click."""
    facts = await element.facts()
    key = "Enter" if facts.checked is None else "Space"

    async def run() -> str:
        if facts.editable or not await element.call("focus"):
            raise ActionError(f"The {facts} is painted on a canvas. Take a screenshot, and click its place.")
        if facts.checked is not None:
            context.gate.entries.note_ticked(facts)
        await keystrokes.press(context.tab, key)
        return f"Pressed {key} on {facts}, which has no place on the canvas."

    return Plan(f"Click {facts}", Intent("activate", facts), run, element.world)


class Click(Action, tool="click", in_skills="acts"):
    """Click a control."""

    may_navigate: ClassVar = True
    ref: Ref
    button: pointer.Button = "left"

    async def plan(self, context: ActionContext) -> Plan:
        element = await context.find(self.ref, to_click=True)
        try:
            return _click_plan(context, await pointer.aim_at(element), button=self.button)
        except Covered:
            may_follow = context.caller.source == "agent" and self.button == "left"
            if may_follow and (plan := await _follow_instead(context, await element.facts())):
                return plan
            raise
        except ActionError as error:
            if type(error) is ActionError and self.button == "left" and await element.call("inspect", "fallback"):
                return await _press_instead(context, element)
            raise


class DoubleClick(Action, tool="double_click", for_model=False, in_skills="acts"):
    may_navigate: ClassVar = True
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


class ClickCoordinates(Action, tool="click_coordinates", in_skills="acts"):
    """Click a point of the viewport, for what has no ref."""

    may_navigate: ClassVar = True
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


class Hover(Action, tool="hover", in_skills="acts"):
    """Move the mouse onto a control, to open its menu or tooltip."""

    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        aim = await pointer.aim_at(await context.find(self.ref))

        async def run() -> str:
            await pointer.hover(aim)
            return f"The mouse is on {aim.facts}."

        return Plan(f"Hover over {aim.facts}", Intent("move", aim.facts, gesture="hover"), run, aim.element.world)


class Focus(Action, tool="focus", for_model=False, in_skills="acts"):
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


class Drag(Action, tool="drag", in_skills="acts"):
    """Drag one control onto another."""

    ref: Ref
    to: Ref

    async def plan(self, context: ActionContext) -> Plan:
        destination = await context.find(self.to)
        source = await pointer.aim_at(await context.find(self.ref))
        place = await destination.facts()
        return _drag_plan(source, place, lambda: dragging.drag(context.tabs, source, destination))


class DragCoordinates(Action, tool="drag_coordinates", in_skills="acts"):
    """Drag from one point of the viewport to another: for sliders, sorting, drawing, and what has no ref."""

    x: float
    y: float
    to_x: float
    to_y: float

    async def plan(self, context: ActionContext) -> Plan:
        start = await _aim_at_point(context, self.x, self.y)
        end = await _aim_at_point(context, self.to_x, self.to_y, "to_point")
        return _drag_plan(start, end.facts, lambda: dragging.drag_between(start, end))


class AnswerDialog(Action, tool="dialog", in_skills="acts"):
    """Answer the open alert, confirm or prompt. `text` is for a prompt."""

    may_navigate: ClassVar = True
    parameters: ClassVar = ("text",)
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
