"""Chooses options in a list that a script draws, as a person would: open it, search or scroll, click, close it."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agentcore.browser.input import keyboard
from agentcore.browser.input.choices import Option, find_option, usable_option
from agentcore.browser.input.pointer import aim_at, click
from agentcore.browser.input.scrolling import Way, scroll_around
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.browser.settle import settle
from agentcore.browser.tabs import Tabs
from agentcore.browser.world import ElementGone
from agentcore.errors import ActionError, DialogOpen, PageChanged

_MOST_SCROLLS = 200
_WHOLE_LIST = 1_000_000  # pixels
_AIMING_TRIES = 3


class NoList(ActionError):
    """A click on the opener showed no options."""


@dataclass(frozen=True)
class Opener:
    element: Element
    takes_text: bool
    find_again: Callable[[], Awaitable[Element]] | None = None  # for a page that redraws it after each choice

    @classmethod
    async def of(cls, target: Element, find_again: Callable[[], Awaitable[Element]] | None = None) -> "Opener":
        found = await target.call("openerOf")
        return cls(Element(target.world, found["handle"]), found["takes_text"], find_again)


class ScriptedList:
    """One `select` in progress. `note_typed` tells the gate of a text before it goes into a field."""

    def __init__(self, tabs: Tabs, opener: Opener, facts: Facts, note_typed: Callable[[Facts, str], None]) -> None:
        self._tabs = tabs
        self._opener = opener.element
        self._takes_text = opener.takes_text
        self._find_again = opener.find_again
        self._world = opener.element.world
        self._facts = facts
        self._note_typed = note_typed
        self._chosen: list[str] = []
        self._showing: list[Option] = []
        self._seen: dict[str, Option] = {}  # while looking for one value, by label
        self._opened = False
        self._clicked = ""  # the value whose option was last clicked
        self._search: tuple[Element, str] | None = None  # the field that was typed into, and what it held before

    async def select(self, values: list[str]) -> str:
        """Choose the values and close the list. Returns what else the caller should know, if anything."""
        if self._takes_text and (suggested := [Option(**each) for each in await self._opener.call("suggestions")]):
            for value in values:
                await self._type(self._opener, suggested[usable_option(suggested, value)].value)
            return ""
        values = list(dict.fromkeys(values))
        for value in values:
            try:
                await self._choose(value)
            except DialogOpen as error:
                if self._clicked == values[-1]:
                    raise
                self._chosen += [value] if self._clicked == value else []
                raise ActionError(f"The choice is not complete. {error}{self._so_far()}") from None
            except ActionError as error:
                with contextlib.suppress(ActionError):
                    await self._undo_search()
                with contextlib.suppress(ActionError):
                    await self._close()
                if self._chosen:
                    raise ActionError(f"{error}{self._so_far()}") from error
                raise
        with contextlib.suppress(PageChanged):
            return await self._close()
        return ""

    def _so_far(self) -> str:
        labels = ", ".join(f'"{label}"' for label in self._chosen)
        return f" Chosen before that: {labels}." if labels else ""

    async def _choose(self, wanted: str) -> None:
        self._seen, self._search = {}, None
        shown: list[str] = await self._opener.call("shownChoices")
        if not (self._chosen and await self._opener.call("listLeftOpen")):
            await self._world.call("noteControls", self._world.salt)  # what a choice has added is no option
        if not await self._look():
            self._opened = True
            await click(await aim_at(self._opener))
            await self._wait_for(wanted)
        if not self._shows(wanted) and wanted in shown and self._takes_text:
            self._chosen.append(wanted)  # a list with chips no longer offers what is chosen
            return
        await self._find(wanted)
        options = self._showing if self._shows(wanted) else list(self._seen.values())
        option = options[usable_option(options, wanted)]
        # Some lists say "selected" of the option that is merely highlighted.
        parts = {part.strip() for text in shown for part in (text, *text.split(","))}
        is_shown = option.label in parts or option.title in parts
        is_kept = option.toggles or self._facts.role == "listbox" or (is_shown and self._facts.role != "button")
        if option.selected and is_kept:
            await self._undo_search()
        else:
            await self._click(wanted, option)
        name = option.title if option.title.casefold() == wanted.casefold() else option.label
        if self._chosen:
            await self._check_added(shown, name)
        self._chosen.append(name)

    async def _look(self) -> list[Option]:
        self._showing = [Option(**each) for each in await self._opener.call("scriptedOptions", self._world.salt)]
        self._seen |= {each.label: each for each in self._showing}
        if self._showing:
            await self._world.call("noteList", self._showing[0].handle)
        return self._showing

    def _shows(self, wanted: str) -> bool:
        return find_option(self._showing, wanted) is not None

    async def _wait_for(self, wanted: str, *, searched: bool = False) -> None:
        await settle(self._tabs)
        await self._look()
        if not self._shows(wanted):
            await self._opener.call("optionsArrive", searched and not self._showing)
            await self._look()

    async def _find(self, wanted: str) -> None:
        """Bring the option into the list, by its search field if it has one, and by scrolling."""
        if self._shows(wanted):
            return
        if not (field := await self._opener.call("searchFieldOf")):
            if not self._showing:
                raise NoList(f"The {self._facts} was clicked, and no list of options opened.")
            await self._scroll_to(wanted)
            return
        self._search = Element(self._world, field["handle"]), field["text"]
        # A server may search only the name in a label such as "Hull (East Riding)".
        for query in dict.fromkeys([wanted, *wanted.split()[:1]]):
            self._opened = True
            await self._type(self._search[0], query)
            await self._wait_for(wanted, searched=True)
            await self._scroll_to(wanted)
            if self._shows(wanted):
                return

    async def _type(self, field: Element, text: str) -> None:
        aim = await aim_at(field)
        self._note_typed(aim.facts, text)
        await keyboard.fill(aim, text)

    async def _undo_search(self) -> None:
        if search := self._search:
            self._search = None
            await self._type(*search)
            await settle(self._tabs)

    async def _scroll_to(self, wanted: str) -> None:
        """Go through the list from its start, since a long one draws only the options that are in view."""
        for scrolls in range(_MOST_SCROLLS):
            if not self._showing or self._shows(wanted):
                return
            handles = [each.handle for each in self._showing]
            way = Way("down", await self._world.call("listStride", handles)) if scrolls else Way("up", _WHOLE_LIST)
            scrolled = await scroll_around(self._tabs, Element(self._world, handles[-1]), way, is_option=True)
            if scrolled.pixels == 0 and scrolls:
                return
            if not scrolled.pixels or scrolled.left is not None:  # else the wheel has seen the new rows
                await settle(self._tabs)
            if scrolled.left == 0 and scrolls:
                await self._opener.call("optionsArrive")
            await self._look()
        if not self._shows(wanted):
            raise ActionError(f'"{wanted}" is not among the first {len(self._seen)} options. Scroll the list to it.')

    async def _click(self, wanted: str, option: Option) -> None:
        for _ in range(_AIMING_TRIES):
            with contextlib.suppress(ElementGone):
                aim = await aim_at(Element(self._world, option.handle))
                if not aim.facts.just_scrolled or option in await self._look():
                    break
            # A virtual list has given the element to another option.
            option = (await self._look())[usable_option(self._showing, wanted)]
        else:
            raise ActionError(f'The option "{wanted}" keeps moving, and was not clicked.')
        self._clicked, self._search = wanted, None
        await click(aim)
        await settle(self._tabs)
        await self._follow_opener()
        others = [] if option.toggles else [label for label in self._seen if label not in (option.label, *self._chosen)]
        with contextlib.suppress(PageChanged):
            if await self._opener.ask_afterwards("refusedChoice", option.handle, option.label, others):
                raise ActionError(f'The option "{option.label}" was clicked, but the list did not take it.')

    async def _follow_opener(self) -> None:
        try:
            await self._opener.ask_afterwards("inspect", "visible")
        except ElementGone:
            with contextlib.suppress(ActionError):
                if self._find_again and (found := await self._find_again()).world is self._world:
                    self._opener = (await Opener.of(found)).element
        except PageChanged:
            return

    async def _check_added(self, shown_before: list[str], label: str) -> None:
        """Raise if the option has taken the place of the one chosen before it."""
        with contextlib.suppress(PageChanged):
            shown = await self._opener.ask_afterwards("shownChoices")
            replaced = [label if text == self._chosen[-1] else text for text in shown_before]
            in_field = self._takes_text and await self._opener.call("inspect", "entered") == label
            if (shown == replaced != shown_before) or (in_field and not set(self._chosen) & set(shown)):
                self._chosen.clear()
                raise ActionError(f'The {self._facts} takes one option. It now holds "{label}".')

    async def _close(self) -> str:
        """Close the list if it is still open. Escape is not the first way, since it may undo the choice."""
        left = await self._opener.ask_afterwards("listLeftOpen")
        if not (left and (self._opened or left["isExpanded"])):
            return ""
        if left["apply"] and self._chosen:
            return f' The list is still open: click "{left["apply"]}" to finish.'
        for way in ("backdrop", "opener", "key", "focus", "blank"):
            match way:
                case "backdrop" | "blank" if left[way]:
                    await self._click_if_clear(Element(self._world, **left[way]))
                case "opener" if not (self._takes_text or left["backdrop"]):
                    await self._click_if_clear(self._opener)
                case "key" if left["mayEscape"]:
                    await keyboard.press(self._opener.tab, "Escape")
                case "focus":
                    await self._world.call("dropFocus")
                case _:
                    continue
            await settle(self._tabs)
            if not (left := await self._opener.ask_afterwards("listLeftOpen")):
                return ""
        return " The list is still open."

    async def _click_if_clear(self, element: Element) -> None:
        with contextlib.suppress(ActionError):  # there are other ways to close the list
            aim = await aim_at(element)
            if element != self._opener or aim.facts.role == (await element.facts()).role:  # not a chip's button
                await click(aim)
