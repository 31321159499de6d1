"""Actions that scroll."""

from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import scrolling
from agentcore.errors import ActionError
from agentcore.security.gate.intent import Intent


class Scroll(Action, tool="scroll", in_skills="acts"):
    """Scroll most of a screen, or by `pixels`. With `ref`, scroll that pane or the one that holds it."""

    direction: Literal["up", "down", "left", "right"] = "down"
    pixels: int | None = Field(None, ge=0)
    ref: Ref | None = None

    async def plan(self, context: ActionContext) -> Plan:
        inside = await context.find(self.ref) if self.ref else None
        start = inside.world if inside else context.tab.worlds.chosen or await context.tab.main()
        way = scrolling.Way(self.direction, self.pixels)

        async def run() -> str:
            if inside:
                return self._report(await scrolling.scroll_around(context.tabs, inside, way))
            # A model does not think of where its last click left the pointer, so only a hover counts.
            after_click = context.caller.source in ("command", "operator")
            if pointed := await scrolling.scroll_under_pointer(context.tabs, way, after_click=after_click):
                return self._report(pointed, " in the pane under the pointer")
            return self._report(await scrolling.scroll_main(context.tabs, start, way))

        return Plan(f"Scroll {self.direction}", Intent("move", gesture="scroll"), run, start)

    def _report(self, scrolled: scrolling.Scrolled, where: str = "") -> str:
        if scrolled.is_unseen:
            return f"Turned the wheel {self.direction} over the picture. Only a screenshot shows whether it moved."
        if scrolled.pixels == 0:
            return f"Nothing moved: there is no further to go {self.direction}."
        distance = f" {scrolled.pixels}px" if scrolled.pixels else ""
        rest = "" if scrolled.left is None else f", with {max(0, scrolled.left)}px to go"
        return f"Scrolled {self.direction}{distance}{where}{rest}."


class ScrollIntoView(Action, tool="scroll_into_view", for_model=False, in_skills="acts"):
    ref: Ref

    async def plan(self, context: ActionContext) -> Plan:
        element = await context.find(self.ref, first=True)

        async def run() -> str:
            if not await element.call("inspect", "visible"):
                raise ActionError("The target is hidden, so it cannot be scrolled into view.")
            await element.call("reveal")
            return "Scrolled it into view."

        return Plan(self.summary(), Intent("move", gesture="scroll"), run, element.world)
