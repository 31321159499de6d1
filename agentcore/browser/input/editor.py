"""Works on a part of a long or formatted text: in a field, in rich text or in a code editor."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from agentcore.browser.input import keystrokes
from agentcore.browser.input.pasting import Clip
from agentcore.browser.input.pointer import Aim, aim_at
from agentcore.browser.reading.elements import Element, box_in_page
from agentcore.browser.reading.facts import Facts
from agentcore.browser.reading.phrases import Splice, as_one, spliced, whole_characters
from agentcore.errors import ActionError, PageChanged

_MOST_INPUTS = 50  # for one replacement in a field. More lines than that are typed anew with all that lies between


@dataclass(frozen=True)
class FieldAim(Aim):
    """An aim at a field. It is focused and not clicked if it is not `drawn`, or if a click would go `unheard`."""

    read_only: bool = False
    drawn: bool = True
    unheard: bool = False


@dataclass(frozen=True)
class Content:
    """A field's text without formatting, and its selection. `most` is its maxlength, or -1."""

    kind: Literal["field", "rich", "code"]
    text: str
    start: int
    end: int
    one_line: bool
    most: int

    def holds(self, text: str) -> bool:
        """Whether that is its text. Rich text has spaces and line breaks of its own making."""
        return self.text.split() == text.split() if self.kind == "rich" else self.text == text


async def text_field(element: Element, *, to_act: bool = False) -> Element:
    """The field that the target stands for, as a label, a wrapper or an editor's frame does."""
    if element.is_field and element.spot:
        return element
    found = await element.call("textTarget", to_act)
    if not found["frame"]:
        return Element(element.world, found["handle"], spot=found["spot"])
    inner = await element.world.child(found["handle"])
    if not (body := await inner.call("byQuery", {"by": "css", "value": "body", "nth": 0})):
        raise ActionError("The frame is still empty. Wait for it to load.")
    return await text_field(Element(inner, body[0]["handle"]), to_act=to_act)


async def aim_at_field(target: Element) -> FieldAim:
    field = await text_field(target, to_act=True)
    read_only = field.spot["facts"]["read_only"]
    if field.spot.get("undrawn"):
        facts = Facts.model_validate(field.spot["facts"])
        facts.box = await box_in_page(field.world, facts.box)
        return FieldAim(replace(field, spot=None), facts.box.x, facts.box.y, facts, read_only=read_only, drawn=False)
    return FieldAim(**vars(await aim_at(field)), read_only=read_only, unheard=field.spot["unheard"])


async def require_writable(aim: FieldAim) -> None:
    if aim.facts.disabled:
        raise ActionError(f"The {aim.facts} is disabled.")
    if aim.read_only and not await aim.element.call("unlockField"):
        raise ActionError(f"The {aim.facts} is read-only. If a click on it opens a calendar or a list, choose there.")


def _units(text: str) -> int:
    """The length in JavaScript, which counts an emoji twice."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


async def _content(field: Element, call: str) -> Content:
    content = Content(**await field.ask_afterwards(call))
    encoded = content.text.encode("utf-16-le")
    start, end = (len(encoded[: 2 * at].decode("utf-16-le", "ignore")) for at in (content.start, content.end))
    return replace(content, start=start, end=end)


async def read(field: Element) -> Content:
    return await _content(field, "contentIn")


async def enter(aim: FieldAim) -> Content:
    """Give the field the focus without a click, which would move its caret, and read it."""
    if not aim.facts.editable:
        raise ActionError(f"The {aim.facts} takes no text. Choose a textbox.")
    await require_writable(aim)
    return await _content(aim.element, "enterText")


def require_room(content: Content, result: str) -> None:
    if 0 <= content.most < _units(result) > _units(content.text):
        raise ActionError(f"The field takes {content.most} characters, and the text would have {_units(result)}.")


async def _select(
    field: Element, content: Content, start: int, end: int, *, leans_back: bool = False, typed: str | None = None
) -> dict[str, bool]:
    offsets = _units(content.text[:start]), _units(content.text[:end])
    return dict(await field.ask_afterwards("selectText", content.kind, *offsets, leans_back, typed))


async def select(field: Element, content: Content, start: int, end: int, *, leans_back: bool = False) -> None:
    if not (await _select(field, content, start, end, leans_back=leans_back))["reached"]:
        raise ActionError("The caret does not reach that place. It may be folded away, or too far. Use replace_text.")


async def paste(field: Element, content: Content, clip: Clip) -> None:
    """Put the clip at the caret. The system's clipboard, which all sessions share, is not used."""
    added_line = clip.has_blocks and await field.ask_afterwards("openLine")
    if clip.lead:
        await keystrokes.insert(field.tab, clip.lead)
    if not await field.ask_afterwards("pasteInto", clip.text.strip(" ") if clip.html else clip.text, clip.html):
        await keystrokes.insert(field.tab, clip.text)
    if added_line and await field.ask_afterwards("isOnEmptyLine"):  # the editor put the blocks before that line
        await keystrokes.press(field.tab, "Backspace")
    if clip.trail:
        await keystrokes.insert(field.tab, clip.trail)


async def _type_over_selection(field: Element, content: Content, text: str) -> None:
    if not text:
        await keystrokes.press(field.tab, "Delete")
    elif content.kind == "code" or (content.kind == "rich" and "\n" in text):
        await paste(field, content, Clip(text))  # typing would close brackets and indent, and Enter may send a message
    else:
        await keystrokes.insert(field.tab, text)


async def apply(field: Element, content: Content, splices: list[Splice]) -> None:
    """Make the edits, from the last to the first, so that the offsets of the others hold."""
    if content.kind == "code":  # moving its caret is slow, so it takes them as one
        splice = as_one(content.text, splices)
        if not (await _select(field, content, splice.start, splice.end))["reached"]:
            splice = Splice(0, len(content.text), spliced(content.text, splices))
            await select(field, content, splice.start, splice.end)
        await _type_over_selection(field, content, splice.text)
    elif content.kind == "field":
        lines = groupby(splices, lambda splice: content.text.count("\n", 0, splice.start))
        by_line = [as_one(content.text, list(line)) for _, line in lines]
        for splice in reversed(by_line) if len(by_line) <= _MOST_INPUTS else [as_one(content.text, splices)]:
            await select(field, content, splice.start, splice.end)
            await _type_over_selection(field, content, splice.text)
    else:
        for splice in reversed(splices):
            now = content if splice is splices[-1] else await read(field)
            if now.text[: splice.end].split() != content.text[: splice.end].split():
                raise ActionError("The editor changed its text during the replacement, which is not complete. Read it.")
            await _splice_rich_text(field, now, splice)


async def _splice_rich_text(field: Element, content: Content, splice: Splice) -> None:
    """Editors put what is typed at a link's edge outside it, so the character there stays until the new text is in."""
    text, start, end = content.text, splice.start, splice.end
    edges = await _select(field, content, start, end, leans_back=True, typed=splice.text)
    if splice.text and "\n" not in splice.text and start < end:
        end = whole_characters(text, end - 1, end)[0] if edges["ends_link"] else end
        start = min(end, whole_characters(text, start, start + 1)[1]) if edges["starts_link"] else start
    if (start, end) != (splice.start, splice.end):
        await select(field, content, start, end)
    await _type_over_selection(field, content, splice.text)
    typed_to = start + len(splice.text)
    for first, last in ((typed_to, typed_to + splice.end - end), (splice.start, start)):
        if first < last and (now := await read(field)).text != text:
            await select(field, now, first, last)
            await _type_over_selection(field, now, "")


async def read_if_there(field: Element) -> Content | None:
    """Read the field after an input. None if the page has moved on."""
    try:
        return await read(field)
    except PageChanged:
        return None
