"""Actions that fill in form fields."""

import re
from typing import ClassVar

from pydantic import BaseModel, Field

from agentcore.actions.choices import Select, Toggle
from agentcore.actions.context import ActionContext
from agentcore.actions.entry import hidden_text, shown_text, text_to_type
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import editor, keyboard
from agentcore.browser.reading.facts import Facts
from agentcore.security.gate.intent import Intent
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import shorten

_YES = ("true", "on", "yes", "checked", "1")
_FORMATTING = re.compile(r"^ *(#+|[->|]|\d+\.) |\*\w|~~|\]\(|\[image: ", re.MULTILINE)


def _lost_formatting(field: Facts, text: str) -> str:
    was_rich = field.tag not in ("input", "textarea") and field.field and _FORMATTING.search(field.field.before)
    advice = " Its earlier formatting is gone. Control+z may bring it back; to change a phrase, use replace_text."
    return advice if was_rich and text else ""


class TypeText(Action, tool="type_text", in_skills="enters"):
    """Replace all the text in a field. `{{secret:name}}` types a stored secret."""

    sets_value: ClassVar = True
    parameters: ClassVar = ("text",)
    appends: ClassVar[bool] = False
    ref: Ref
    text: str

    async def plan(self, context: ActionContext) -> Plan:
        aim = await editor.aim_at_field(await context.find(self.ref, to_click=True))
        facts, shown = aim.facts, shown_text(context, aim.facts, self.text)
        is_secret = hidden_text(facts, self.text) or PLACEHOLDER.search(self.text)

        async def run() -> str:
            await editor.require_writable(aim)
            text = await text_to_type(context, aim.element, facts, self.text)
            held = await (keyboard.append if self.appends else keyboard.fill)(aim, text)
            if held != text:
                context.gate.entries.note_entered(facts, held)
            differs = held.split() != text.split() and not is_secret
            holds = f' It now holds "{shorten(context.vault.sanitize(held), 200)}".' if differs else ""
            return f"Typed {shown} into {facts}.{holds}{'' if self.appends else _lost_formatting(facts, text)}"

        summary, intent = f"Type {shown} into {facts}", Intent("enter", facts, self.text)
        focuses = facts.editable and not keyboard.is_segment(aim, self.text)
        return Plan(summary, intent, run, aim.element.world, dialog_completes=False, begins_itself=focuses)


class AppendText(TypeText, tool="append_text", for_model=False, in_skills="enters"):
    sets_value: ClassVar = False
    appends: ClassVar[bool] = True


class DateInput(Action, tool="date_input", in_skills="enters"):
    """Set a date or time field. Write the value in ISO form, such as 2026-03-31 or 14:30."""

    sets_value: ClassVar = True
    parameters: ClassVar = ("value",)
    ref: Ref
    value: str

    def parts(self) -> list[Action]:
        return [TypeText(ref=self.ref, text=self.value)]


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
