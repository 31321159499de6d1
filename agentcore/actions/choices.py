"""Actions that choose options and set tick boxes."""

import contextlib
from typing import ClassVar

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import choices, pointer
from agentcore.browser.input.scripted_lists import NoList, Opener, ScriptedList
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.browser.settle import settle
from agentcore.errors import ActionError, Covered, PageChanged
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.risk import risky_label


class Select(Action, tool="select", in_skills="enters"):
    """Choose options of a list or combobox by their labels. A miss lists the options."""

    sets_value: ClassVar = True
    parameters: ClassVar = ("values",)
    ref: Ref
    values: list[str] = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        element = await (await context.find(self.ref)).field("choice")
        facts = await element.facts()
        if facts.tag == "select":
            return self._native_plan(context, element, facts)
        opener = await Opener.of(element, lambda: context.find(self.ref))
        facts = facts if opener.element.handle == element.handle else await opener.element.facts()

        async def run() -> str:
            context.activity.note_entered(*self.values)
            remark = await ScriptedList(context.tabs, opener, facts, context.gate.entries.note_entered).select(
                self.values
            )
            return f"Selected {self._wanted} in {facts}.{remark}"

        # Choosing from a menu is a click on its entry, and a scripted list is opened by a click on it.
        label = next(filter(risky_label, self.values), self.values[0])
        intent = Intent("activate", facts.model_copy(update={"text": label, "editable": False}))
        if opener.takes_text:
            intent = Intent("enter", facts, ", ".join(self.values))
        return Plan(f"Select {self._wanted} in {facts}", intent, run, element.world)

    @property
    def _wanted(self) -> str:
        return ", ".join(f'"{value}"' for value in self.values)

    def _native_plan(self, context: ActionContext, select: Element, facts: Facts) -> Plan:
        chosen: list[choices.Option] = []

        async def run() -> str:
            context.activity.note_entered(*self.values)
            options, drawn = await choices.native_list(select)
            known = [options[at] for value in self.values if (at := choices.find_option(options, value)) is not None]
            context.activity.note_entered(*(text for each in known for text in (each.label, each.value)))
            choices.check_takes(facts, len(self.values))
            # The drawn control may not follow the select, and may fetch options that the select lacks.
            is_complete = len(known) == len(self.values)
            if drawn and not (is_complete and (facts.type != "select-one" or known[0].selected or known[0].disabled)):
                scripted = ScriptedList(context.tabs, await Opener.of(drawn), facts, context.gate.entries.note_entered)
                with contextlib.suppress(NoList, Covered):
                    remark = await scripted.select([known[0].label] if is_complete else self.values)
                    chosen[:] = known if is_complete and not remark else []
                    return remark.strip()
            chosen[:] = [options[choices.usable_option(options, value)] for value in self.values]
            await choices.select_native(select, facts, chosen)
            return ""

        async def verify() -> str:
            if chosen:  # some pages take a choice back once their server has answered
                await choices.check_kept(select, chosen)
            return f"Selected {self._wanted} in {facts}."

        intent = Intent("enter", facts, ", ".join(self.values))
        return Plan(f"Select {self._wanted} in {facts}", intent, run, select.world, begins_itself=True, verify=verify)


class Toggle(Action, tool="toggle", in_skills="enters"):
    """Set a checkbox, radio button or switch. Without `checked`, flip it."""

    sets_value: ClassVar = True
    ref: Ref
    checked: bool | None = None

    async def plan(self, context: ActionContext) -> Plan:
        element = await (await context.find(self.ref, to_click=True)).field("tick")
        aim = await pointer.aim_at(element)
        facts = aim.facts
        if facts.checked is None:
            raise ActionError(f"The {facts} is not a checkbox, radio button or switch. Click it instead.")
        wanted = not facts.checked if self.checked is None else self.checked
        state, unchanged = "checked" if wanted else "unchecked", facts.checked == wanted and not facts.mixed

        async def run() -> str:
            if unchanged:
                return f"The {facts} was {state} already."
            if facts.role == "radio" and not wanted:
                raise ActionError("A radio button is unchecked by checking another one.")
            context.gate.entries.note_ticked(facts)
            await pointer.click(aim)
            if facts.mixed:  # the first click can lead to either state
                await settle(context.tabs)
                if not await self._has_state(wanted, element, context):
                    await pointer.click(await pointer.aim_at(element))
            return ""

        async def verify() -> str:
            # Some switches move only when their server has answered, and others move back then.
            if not await self._has_state(wanted, element, context):
                raise ActionError(f"The {facts} was clicked, but it is not {state}.")
            return f"The {facts} is {state}."

        summary, intent = f"{'Check' if wanted else 'Uncheck'} {facts}", Intent("activate", facts)
        if unchanged:
            return Plan(summary, intent, run, element.world, checked=wanted)
        return Plan(summary, intent, run, element.world, begins_itself=True, verify=verify, checked=wanted)

    async def _has_state(self, wanted: bool, element: Element, context: ActionContext) -> bool:
        try:
            return bool(await element.ask_afterwards("inspect", "ticked") == wanted)
        except PageChanged:
            if element.tab.loading_document(element.world.cdp):
                return True
        try:
            redrawn = await (await context.find(self.ref)).field("tick")
            return bool(await redrawn.call("inspect", "ticked") == wanted)
        except ActionError:
            return True  # it took the click and left, as a finished to-do does
