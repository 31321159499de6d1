"""Matches values to options, and selects them in native lists."""

import contextlib
from dataclasses import dataclass

from agentcore.browser.input import keyboard
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError, PageChanged
from agentcore.text import shorten

_LISTED_OPTIONS = 60


@dataclass(frozen=True)
class Option:
    label: str
    value: str
    disabled: bool
    selected: bool
    handle: int = 0
    toggles: bool = False  # a second click takes the choice back
    title: str = ""  # the first line of an option that has a description too


def find_option(options: list[Option], wanted: str) -> int | None:
    """The index of the option with that whole label or value. "Express" must not choose "Express Plus"."""
    wanted = " ".join(wanted.split())
    for spellings in ([each.label for each in options], [each.value or None for each in options]):
        if wanted in spellings:
            return spellings.index(wanted)
    if alike := [index for index, each in enumerate(options) if each.label.casefold() == wanted.casefold()]:
        return alike[0]
    titled = [index for index, each in enumerate(options) if each.title and each.title.casefold() == wanted.casefold()]
    return titled[0] if len(titled) == 1 else None


def usable_option(options: list[Option], wanted: str) -> int:
    if (index := find_option(options, wanted)) is None:
        labels = list(dict.fromkeys(each.label for each in options if not each.disabled))
        labels.sort(key=lambda label: wanted.casefold() not in label.casefold())
        listed = ", ".join(f'"{shorten(label, 80)}"' for label in labels[:_LISTED_OPTIONS]) or "none"
        more = f" and {len(labels) - _LISTED_OPTIONS} more" if len(labels) > _LISTED_OPTIONS else ""
        raise ActionError(f'There is no option "{wanted}". The options: {listed}{more}.')
    if options[index].disabled:
        raise ActionError(f'The option "{wanted}" is disabled.')
    return index


async def native_list(select: Element) -> tuple[list[Option], Element | None]:
    """Begin the action. Return the options, with their index as the handle, and the control drawn for the select."""
    found = await select.begin_with("nativeList")
    options = [Option(**each, handle=index) for index, each in enumerate(found["options"])]
    return options, Element(select.world, found["drawn"]) if found["drawn"] else None


def check_takes(select: Facts, count: int) -> None:
    """Raise unless that many options of the select can be chosen."""
    if select.disabled:
        raise ActionError(f"The {select} is disabled.")
    if count > 1 and select.type != "select-multiple":
        raise ActionError(f"The {select} takes one option.")


async def select_native(select: Element, facts: Facts, chosen: list[Option]) -> None:
    wanted = sorted(option.handle for option in chosen)
    with contextlib.suppress(PageChanged):  # many lists load another page when they change
        if facts.type == "select-one" and chosen[0].selected:
            return
        if len(chosen) == 1 and (key := await select.call("selectBeside", chosen[0].handle)):
            await keyboard.press(select.tab, key)
            if list(await _selected(select, "optionsAfterKey")) == wanted:
                return
        await select.call("selectDirectly", wanted)


async def _selected(select: Element, call: str = "nativeOptions") -> dict[int, str]:
    """The selected options' values, by index."""
    options = await select.ask_afterwards(call)
    return {index: each["value"] for index, each in enumerate(options) if each["selected"]}


async def check_kept(select: Element, chosen: list[Option]) -> None:
    """Raise if the page undid the selection. Compares values, since the page may have rebuilt the list."""
    with contextlib.suppress(PageChanged):
        if set((await _selected(select)).values()) != {each.value for each in chosen}:
            raise ActionError("The page put the earlier choice back.")
