"""What an action is about to do, in the terms that the gate judges."""

from dataclasses import dataclass
from typing import Literal

from agentcore.browser.reading.facts import Facts

Verb = Literal[
    "look",  # touches nothing in the page, so the gate lets it by
    "navigate",
    "move",  # hover, scroll, focus, a key that presses nothing
    "activate",  # a click, or a key that works as one
    "submit",  # Enter in a field
    "enter",  # puts text, a choice or a file into a field
    "copy",
    "confirm",
    "script",
    "export",
]


@dataclass(frozen=True)
class Intent:
    verb: Verb
    target: Facts | None = None
    text: str = ""  # the address, the text to be typed, the dialog's message or the script
    gesture: str = ""  # set where a control is worked in another way than by a click, typing or a choice
