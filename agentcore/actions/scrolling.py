"""Actions that scroll."""

from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import pointer
from agentcore.errors import ActionError
from agentcore.security.gate.intent import Intent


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
