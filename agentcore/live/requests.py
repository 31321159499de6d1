"""The messages that a viewer can send. `needs` is the permission that each requires."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field

Pixels = Annotated[float, Field(ge=-1e5, le=1e5)]
Modifier = Literal["Alt", "Control", "Meta", "Shift"]
Address = Annotated[str, Field(max_length=8000)]
TabId = Annotated[str, Field(max_length=64)]
LongText = Annotated[str, Field(max_length=100_000)]


class Request(BaseModel):
    needs: ClassVar[Literal["watch", "run", "approve", "controls"]] = "controls"


class Mouse(Request):
    type: Literal["mouse"]
    event: Literal["down", "up", "move", "wheel", "leave"]
    x: Pixels = -1
    y: Pixels = -1
    button: Literal["left", "middle", "right", "back", "forward"] = "left"
    clicks: int = Field(1, ge=1, le=3)
    dx: Pixels = 0
    dy: Pixels = 0
    modifiers: list[Modifier] = []


class Finger(BaseModel):
    id: int = Field(ge=0, le=1000)
    x: Pixels
    y: Pixels


class Touch(Request):
    """A touch event. `fingers` are those on the screen, or for `end` those that left it."""

    type: Literal["touch"]
    event: Literal["start", "move", "end", "cancel"]
    fingers: list[Finger] = Field([], max_length=10)


class Key(Request):
    """A key going down or up, as a browser reports it. Without `event`, a whole keystroke such as Control+a."""

    type: Literal["key"]
    key: str = Field(min_length=1, max_length=40)
    event: Literal["down", "up"] | None = None
    code: str = Field("", max_length=40)
    key_code: int = Field(0, ge=0, le=255)
    modifiers: list[Modifier] = []
    repeat: bool = False


class Text(Request):
    """Text to insert. `composing` text is an input method's draft, which the next text replaces."""

    type: Literal["text"]
    text: LongText
    composing: bool = False
    pasted: bool = False


class Go(Request):
    """Text entered in the address bar. If it is not an address, it replaces %s in `search`."""

    type: Literal["go"]
    url: Address
    search: Address = ""
    new_tab: bool = False


class Follow(Request):
    """Open a page's link in another tab. With `y`, scroll there, and reuse a tab that already shows it."""

    type: Literal["follow"]
    url: Address
    y: int | None = None


class Move(Request):
    type: Literal["move"]
    to: Literal["back", "forward", "reload", "stop"]


class Tabbing(Request):
    type: Literal["tab"]
    event: Literal["open", "new", "close"]
    id: TabId = ""


class Fit(Request):
    """Fit the page to the viewer's `room`, in pixels. Without `room`, the page has its usual size."""

    type: Literal["fit"]
    room: tuple[Annotated[int, Field(ge=50, le=20_000)], Annotated[int, Field(ge=50, le=20_000)]] | None = None
    zoom: float = Field(1, ge=0.5, le=3)
    release: bool = False  # lift a size that a caller fixed


class Find(Request):
    type: Literal["find"]
    text: str = Field(max_length=200)
    step: Literal[-1, 0, 1] = 0


class Answer(Request):
    """The answer to the popup with that `id`. With no other field, it cancels the popup."""

    type: Literal["answer"]
    id: int
    index: int | None = None
    value: str | None = Field(None, max_length=100)
    paths: list[Address] | None = Field(None, max_length=1000)
    credentials: tuple[Address, Address] | None = None


class DialogAnswer(Request):
    needs = "approve"
    type: Literal["dialog"]
    id: int
    accept: bool
    text: LongText = ""


class Mark(Request):
    """A stroke over the page. An empty one clears the marks."""

    needs = "run"
    type: Literal["mark"]
    points: list[tuple[Pixels, Pixels]] = Field(max_length=2000)
    selection: bool = False


class View(Request):
    """Choose the tab to watch. Without an `id`, the view follows the agent."""

    needs = "watch"
    type: Literal["view"]
    id: TabId = ""


class Inspect(Request):
    needs = "watch"
    type: Literal["inspect"]
    what: Literal["console", "network", "snapshot"]


ByHand = Mouse | Touch | Key | Text | Go | Follow | Move | Tabbing | Fit | Find | Answer
AnyRequest = Annotated[ByHand | DialogAnswer | Mark | View | Inspect, Field(discriminator="type")]
