"""Actions that fill in form fields."""

from typing import ClassVar

from pydantic import BaseModel, Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import choices, keyboard, pointer
from agentcore.browser.reading.elements import Element
from agentcore.browser.settle import settle
from agentcore.errors import ActionError, Blocked, PageChanged
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.masking import MASK
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import shorten

_YES = ("true", "on", "yes", "checked", "1")


class TypeText(Action, tool="type_text"):
    """Replace the text in a field. `{{secret:name}}` types a stored secret."""

    appends: ClassVar[bool] = False
    ref: Ref
    text: str

    async def plan(self, context: ActionContext) -> Plan:
        aim = await pointer.aim_at(await (await context.find(self.ref, to_click=True)).field("text"))
        facts, has_secret = aim.facts, PLACEHOLDER.search(self.text)
        if has_secret and context.recording:
            raise Blocked("A video is being recorded, and it could show the secret. Stop the recording first.")
        hidden = facts.kind in ("password", "card") and not PLACEHOLDER.fullmatch(self.text)
        shown = MASK if hidden else f'"{shorten(self.text, 100)}"'

        async def run() -> str:
            text = context.gate.reveal(context.tab, self.text, facts)
            held = await (keyboard.append if self.appends else keyboard.fill)(aim, text)
            if held != text:
                context.gate.note_entered(facts, held)
            differs = held.split() != text.split() and not (hidden or has_secret)
            return f"Typed {shown} into {facts}." + (f' It now holds "{shorten(held, 200)}".' if differs else "")

        summary, intent = f"Type {shown} into {facts}", Intent("enter", facts, self.text)
        return Plan(summary, intent, run, aim.element.world, dialog_completes=False, starts_with_press=facts.editable)


class AppendText(TypeText, tool="append_text", for_model=False):
    appends: ClassVar[bool] = True


class DateInput(Action, tool="date_input"):
    """Set a date or time field. Write the value in ISO form, such as 2026-03-31 or 14:30."""

    ref: Ref
    value: str

    def parts(self) -> list[Action]:
        return [TypeText(ref=self.ref, text=self.value)]


class Select(Action, tool="select"):
    """Choose options of a list or combobox by their labels. A miss lists the options."""

    ref: Ref
    values: list[str] = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        element = await (await context.find(self.ref)).field("choice")
        facts = await element.facts()
        wanted = ", ".join(f'"{value}"' for value in self.values)
        chosen: list[choices.Option] = []

        async def run() -> str:
            context.activity.note_entered(*self.values)
            if facts.tag == "select":
                chosen[:] = await choices.native_options(element, self.values)
                context.activity.note_entered(*(text for each in chosen for text in (each.label, each.value)))
                await choices.select_native(element, facts, chosen)
            else:
                for value in self.values:
                    await choices.select_scripted(context.tabs, element, facts, value)
            return ""

        async def verify() -> str:
            if chosen:  # some pages take a choice back once their server has answered
                await choices.check_kept(element, chosen)
            return f"Selected {wanted} in {facts}."

        # Choosing from a menu is a click on its entry, and a scripted list is opened by a click on it.
        entry = facts.model_copy(update={"text": self.values[0], "editable": False})
        intent = Intent("enter", facts, ", ".join(self.values))
        if facts.tag != "select" and not facts.editable:
            intent = Intent("activate", entry)
        return Plan(f"Select {wanted} in {facts}", intent, run, element.world, verify=verify)


class Toggle(Action, tool="toggle"):
    """Set a checkbox, radio button or switch. Without `checked`, flip it."""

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
            context.gate.note_ticked(facts)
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
        return Plan(summary, intent, run, element.world, starts_with_press=True, verify=verify, checked=wanted)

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


class FormEntry(BaseModel, coerce_numbers_to_str=True):
    ref: str
    value: str | bool

    def as_action(self, family: str) -> Action:
        """The action that gives the value to a field of that family."""
        value = str(self.value)
        if family in ("checkbox", "radio"):
            return Toggle(ref=self.ref, checked=family == "radio" or value.lower() in _YES)
        return Select(ref=self.ref, values=[value]) if family == "combobox" else TypeText(ref=self.ref, text=value)


class FillField(Action):
    """One field of `fill_form`: typed, selected or toggled according to its kind."""

    tool: ClassVar[str] = "fill_form"
    effect = "page"
    entry: FormEntry

    async def plan(self, context: ActionContext) -> Plan:
        facts, family = await (await context.find(self.entry.ref)).facts(), "field"
        if facts.checked is not None:
            family = "radio" if facts.role == "radio" else "checkbox"
        elif facts.role in ("combobox", "listbox") and not facts.editable:
            family = "combobox"
        return await self.entry.as_action(family).plan(context)


class FillForm(Action, tool="fill_form"):
    """Fill several fields, each given as {ref, value}: text, an option's label, or true or false for a checkbox."""

    fields: list[FormEntry] = Field(min_length=1, max_length=100)

    def parts(self) -> list[Action]:
        return [FillField(entry=entry) for entry in self.fields]

    def summary(self) -> str:
        return f"Fill {len(self.fields)} fields"


class FileUpload(Action, tool="file_upload"):
    """Give workspace files to a file field, or to a button that opens a file chooser."""

    ref: Ref
    paths: list[str] = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        files = [context.workspace.existing(path) for path in self.paths]
        element = await (await context.find(self.ref)).field("file")
        facts, names = await element.facts(), ", ".join(file.name for file in files)

        async def run() -> str:
            for file, path in zip(files, self.paths, strict=True):
                context.gate.note_upload(file, path)
            await choices.upload(element, facts, files)
            return f"Gave {names} to {facts}."

        intent = Intent("enter" if facts.type == "file" else "activate", facts)
        return Plan(f"Upload {names} to {facts}", intent, run, element.world)
