"""Selects options in native and scripted lists."""

import contextlib
from dataclasses import dataclass

from agentcore.browser.input import keyboard
from agentcore.browser.input.pointer import aim_at, click
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.browser.settle import settle
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, PageChanged
from agentcore.text import shorten

_LISTED_OPTIONS = 60
_MOST_SCROLLS = 100


@dataclass(frozen=True)
class Option:
    label: str
    value: str
    disabled: bool
    selected: bool
    handle: int = 0
    toggles: bool = False  # a second click takes the choice back


def _find(options: list[Option], wanted: str) -> int | None:
    """The index of the option with that whole label or value. "Express" must not choose "Express Plus"."""
    wanted = " ".join(wanted.split())
    for spellings in ([each.label for each in options], [each.value or None for each in options]):
        if wanted in spellings:
            return spellings.index(wanted)
    return next((index for index, each in enumerate(options) if each.label.casefold() == wanted.casefold()), None)


def _usable(options: list[Option], wanted: str) -> int:
    if (index := _find(options, wanted)) is None:
        labels = list(dict.fromkeys(each.label for each in options if not each.disabled))
        labels.sort(key=lambda label: wanted.casefold() not in label.casefold())
        listed = ", ".join(f'"{shorten(label, 80)}"' for label in labels[:_LISTED_OPTIONS]) or "none"
        more = f" and {len(labels) - _LISTED_OPTIONS} more" if len(labels) > _LISTED_OPTIONS else ""
        raise ActionError(f'There is no option "{wanted}". The options: {listed}{more}.')
    if options[index].disabled:
        raise ActionError(f'The option "{wanted}" is disabled.')
    return index


async def native_options(select: Element, values: list[str]) -> list[Option]:
    """The options that the values name, with their index as the handle."""
    options = [Option(**each, handle=index) for index, each in enumerate(await select.call("nativeOptions"))]
    return [options[_usable(options, value)] for value in values]


async def select_native(select: Element, facts: Facts, chosen: list[Option]) -> None:
    if facts.disabled:
        raise ActionError(f"The {facts} is disabled.")
    if len(chosen) > 1 and facts.type != "select-multiple":
        raise ActionError(f"The {facts} takes one option.")
    wanted = sorted(option.handle for option in chosen)
    with contextlib.suppress(PageChanged):  # many lists load another page when they change
        if facts.type == "select-one" and chosen[0].selected:
            return
        if len(chosen) == 1 and (key := await select.call("selectBeside", chosen[0].handle)):
            await keyboard.press(select.tab, key)
            if list(await _selected(select)) == wanted:
                return
        await select.call("selectDirectly", wanted)


async def _selected(select: Element) -> dict[int, str]:
    """The selected options' values, by index."""
    options = await select.ask_afterwards("nativeOptions")
    return {index: each["value"] for index, each in enumerate(options) if each["selected"]}


async def check_kept(select: Element, chosen: list[Option]) -> None:
    """Raise if the page undid the selection. Compares values, since the page may have rebuilt the list."""
    with contextlib.suppress(PageChanged):
        if set((await _selected(select)).values()) != {each.value for each in chosen}:
            raise ActionError("The page put the earlier choice back.")


async def select_scripted(tabs: Tabs, opener: Element, facts: Facts, wanted: str) -> None:
    """Opens a list that a script draws and clicks the option, as a person would."""
    world = opener.world

    async def showing() -> list[Option]:
        return [Option(**each) for each in await opener.call("scriptedOptions", world.salt)]

    if facts.editable and (suggested := [Option(**each) for each in await opener.call("suggestions")]):
        await keyboard.fill(await aim_at(opener), suggested[_usable(suggested, wanted)].value)
        return
    await world.call("noteControls", world.salt)
    aim = await aim_at(opener)
    if not (options := await showing()):
        await click(aim)
        await settle(tabs)
        options = await showing()
    seen = options
    if _find(options, wanted) is None and facts.editable:
        await keyboard.fill(await aim_at(opener), wanted)
        await settle(tabs)
        options = await showing()
        seen = [*options, *seen]
    for scrolls in range(_MOST_SCROLLS):  # a long list draws only the options that are in view
        if not options or _find(options, wanted) is not None:
            break
        if not await world.call("scrollList", options[-1].handle, scrolls > 0) and scrolls:
            break
        await settle(tabs)
        options = await showing()
        seen += options
    if not seen and not facts.editable:
        raise ActionError(f"The {facts} was clicked, and no list of options opened.")
    try:
        option = options[_usable(options if _find(options, wanted) is not None else seen, wanted)]
    except ActionError:
        if options and facts.role != "listbox":
            await keyboard.press(opener.tab, "Escape")
        raise
    if option.selected and (option.toggles or facts.role == "listbox"):
        return
    aim = await aim_at(Element(world, option.handle))
    if aim.facts.just_scrolled:  # a virtual list may have reused the element for another option
        options = await showing()
        option = options[_usable(options, wanted)]
        aim = await aim_at(Element(world, option.handle))
    await click(aim)
    await settle(tabs)
    with contextlib.suppress(PageChanged):
        others = [] if option.toggles else [each.label for each in seen if each.label != option.label]
        if await opener.ask_afterwards("refusedChoice", option.handle, others):
            raise ActionError(f'The option "{option.label}" was clicked, but the list did not take it.')
