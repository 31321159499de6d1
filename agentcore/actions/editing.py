"""Actions that read and edit long or formatted text."""

from typing import ClassVar, Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.entry import around, hidden_text, shown_text, text_to_type, without_secrets
from agentcore.actions.reading import part_of
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input import editor
from agentcore.browser.input.editor import Content, FieldAim
from agentcore.browser.input.pasting import Clip, clip_of, words_of
from agentcore.browser.reading import phrases
from agentcore.browser.reading.phrases import Splice
from agentcore.errors import ActionError, NotUnderstood
from agentcore.security.gate.intent import Intent
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import shorten

_MOST_HITS = 20
_UNREAD = "The page moved on before the field could be read back."


class ReadField(Action, tool="read_field", effect="read", in_skills="reads"):
    """Read all of a field or editor, one `part` at a time, or only what is around `search`."""

    ref: Ref
    search: str = ""
    part: int = Field(1, ge=1)

    async def run(self, context: ActionContext) -> str:
        field = await editor.text_field(await context.find(self.ref, first=True))
        text = context.vault.sanitize(await field.call("wholeValue"))
        if not self.search:
            return part_of(text, self.part) if text else "It is empty."
        hits = phrases.search(text, self.search)
        return "\n".join(
            [f"{len(hits)} places match in {len(text)} characters.", *phrases.in_context(text, hits, _MOST_HITS)]
        )


async def _aim_at_readable(context: ActionContext, ref: Ref) -> FieldAim:
    aim = await editor.aim_at_field(await context.find(ref, to_click=True))
    # Whether a phrase is found would tell what it holds.
    if aim.facts.kind in ("password", "card", "code") or await aim.element.call("isConcealed"):
        raise ActionError(f"The {aim.facts} holds a secret, so it can only be filled as a whole.")
    return aim


class ReplaceText(Action, tool="replace_text", in_skills="enters"):
    """Change a phrase in a field or editor, keeping the rest and all formatting. `old` must be unique, unless `all`."""

    parameters: ClassVar = ("old", "new")
    ref: Ref
    old: str = Field(min_length=1)
    new: str
    all: bool = False

    async def plan(self, context: ActionContext) -> Plan:
        aim = await _aim_at_readable(context, self.ref)
        change = f'"{shorten(self.old, 100)}" with {shown_text(context, aim.facts, self.new)} in {aim.facts}'
        before: Content
        splices: list[Splice]
        count = 0

        async def run() -> str:
            nonlocal before, splices, count
            before = await editor.enter(aim)
            spans, old, new = self._find(context, before)
            new = await text_to_type(context, aim.element, aim.facts, new)
            splices, count = phrases.splices_for(before.text, spans, old, new), len(spans)
            if splices:
                editor.require_room(before, result := phrases.spliced(before.text, splices))
                context.gate.entries.note_outcome(aim.facts, before.text, result)
                await editor.apply(aim.element, before, splices)
            return ""

        async def verify() -> str:
            if not splices:
                return "The field has that text already."
            done = f"Replaced {change}" + (f", {count} times." if count > 1 else ".")
            if not (after := await editor.read_if_there(aim.element)):
                return f"{done} {_UNREAD}"
            there = around(context, after.text, splices[0].start, splices[0].start + len(splices[0].text))
            if after.holds(phrases.spliced(before.text, splices)):
                return f"{done} It now reads: {there}"
            if after.text == before.text:
                raise ActionError("The field did not take the change, and is as it was. It may be read-only.")
            raise ActionError(f"The field changed, but not as asked. It now reads: {there}")

        intent = Intent("enter", aim.facts, self.new)
        return Plan(f"Replace {change}", intent, run, aim.element.world, dialog_completes=False, verify=verify)

    def _find(self, context: ActionContext, content: Content) -> tuple[list[phrases.Span], str, str]:
        if content.one_line and "\n" in self.new:
            raise NotUnderstood("This field has one line, so the new text can have no line break.")
        text = without_secrets(context.vault, content.text)
        try:
            return phrases.find(text, self.old, self.new, every=self.all, is_rich=content.kind == "rich")
        except phrases.Ambiguous as error:
            raise ActionError(f"{error}\nNothing was changed. Give more words around it, or replace all.") from None


class PlaceCaret(Action, tool="place_caret", in_skills="acts"):
    """Put the caret after or before a unique `phrase` in a field or editor, or select it. "" means the whole text."""

    ref: Ref
    phrase: str = ""
    where: Literal["after", "before", "select"] = "after"

    async def plan(self, context: ActionContext) -> Plan:
        aim = await _aim_at_readable(context, self.ref)
        place = (f'"{shorten(self.phrase, 100)}"' if self.phrase else "the text") + f" in {aim.facts}"
        selects = self.where == "select"

        async def run() -> str:
            content = await editor.enter(aim)
            start, end = self._find(context, content) if self.phrase else (0, len(content.text))
            start, end = {"after": (end, end), "before": (start, start), "select": (start, end)}[self.where]
            await editor.select(aim.element, content, start, end, leans_back=self.where == "after")
            return f"Selected {place}." if selects else f"The caret is {self.where} {place}."

        summary = f"Select {place}" if selects else f"Put the caret {self.where} {place}"
        return Plan(summary, Intent("move", aim.facts, gesture="focus"), run, aim.element.world, dialog_completes=False)

    def _find(self, context: ActionContext, content: Content) -> phrases.Span:
        text = without_secrets(context.vault, content.text)
        try:
            return phrases.find(text, self.phrase, is_rich=content.kind == "rich")[0][0]
        except phrases.Ambiguous as error:
            raise ActionError(f"{error}\nGive more words around it.") from None


class Paste(Action, tool="paste", in_skills="enters"):
    """Insert text at a field's caret, else at its end. In rich text, markdown and html become formatting."""

    parameters: ClassVar = ("text",)
    ref: Ref
    text: str = Field(min_length=1)
    format: Literal["text", "markdown", "html"] = "text"

    async def plan(self, context: ActionContext) -> Plan:
        if self.format != "text" and PLACEHOLDER.search(self.text):
            raise NotUnderstood("A secret can be pasted only as plain text.")
        aim = await editor.aim_at_field(await context.find(self.ref, to_click=True))
        what = f"{shown_text(context, aim.facts, self.text)} into {aim.facts}"
        may_listen = not aim.facts.editable and aim.facts.tag not in ("a", "button", "input", "select")
        if may_listen and not PLACEHOLDER.search(self.text):
            return self._plan_for_listener(context, aim, what)
        before: Content
        clip: Clip
        expected = ""

        async def run() -> str:
            nonlocal before, clip, expected
            before = await editor.enter(aim)
            clip = clip_of(await text_to_type(context, aim.element, aim.facts, self.text), self.format)
            if self.format != "text" and not (words_of(clip.html).strip() or "<hr" in clip.html):
                raise NotUnderstood("There is no text in that. Scripts and images are left out of a paste.")
            if before.kind != "rich":
                clip = Clip(clip.text.strip("\n").replace("\n", " ") if before.one_line else clip.text)
            words = clip.lead + words_of(clip.html) + clip.trail if clip.html else clip.text
            edge = "\n" * clip.has_blocks
            expected = phrases.spliced(before.text, [Splice(before.start, before.end, edge + words + edge)])
            editor.require_room(before, expected)
            context.gate.entries.note_outcome(aim.facts, before.text, expected)
            await editor.paste(aim.element, before, clip)
            return ""

        async def verify() -> str:
            if not (after := await editor.read_if_there(aim.element)):
                return f"Pasted {what}. {_UNREAD}"
            if after.text == before.text != expected:
                return _unchanged(what, reacted="redrawn" in context.tab.reactions and not before.text)
            if clip.html:  # an editor keeps only the formatting that it knows
                there = await _formatted_around(context, aim, words_of(clip.html), before.start)
                return f"Pasted {what}. It now reads: {there}"
            if after.holds(expected) or hidden_text(aim.facts, self.text):
                return f"Pasted {what}."
            return f"Pasted {what}. It now reads: {around(context, after.text, before.start, after.end)}"

        intent = Intent("enter", aim.facts, self.text)
        return Plan(f"Paste {what}", intent, run, aim.element.world, dialog_completes=False, verify=verify)

    def _plan_for_listener(self, context: ActionContext, aim: FieldAim, what: str) -> Plan:
        """Plan a paste on what is no field, and may listen for one, as a spreadsheet does."""
        is_taken = False

        async def run() -> str:
            nonlocal is_taken
            clip = clip_of(await text_to_type(context, aim.element, aim.facts, self.text), self.format)
            is_taken = await aim.element.call("pasteOnto", clip.text, clip.html)
            return ""

        async def verify() -> str:
            if not (is_taken or "redrawn" in context.tab.reactions):
                raise ActionError(f"The {aim.facts} takes no text. Choose a textbox.")
            return f"Pasted {what}. It is no text field, so see what the page made of it."

        intent = Intent("enter", aim.facts, self.text, "pasting")
        return Plan(f"Paste {what}", intent, run, aim.element.world, verify=verify)


async def _formatted_around(context: ActionContext, aim: FieldAim, words: str, caret: int) -> str:
    text = context.vault.sanitize(await aim.element.call("wholeValue"))
    hits = phrases.search(text, words.strip().partition("\n")[0][:200])
    start = next((start for start, _ in hits if start >= caret), min(caret, len(text)))
    return shorten(phrases.in_context(text, [(start, start + len(words))], 1)[0], 400)


def _unchanged(what: str, *, reacted: bool) -> str:
    if not reacted:
        raise ActionError("The field did not take the paste, and is as it was. Type the text instead.")
    return f"Pasted {what}. The field is still empty, but the page changed: see whether it took the text."
