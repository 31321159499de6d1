"""What a session writes to its log. Field names are public: they reach the trace and `/ws/agent` as they are."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from agentcore.states import State

Source = Literal["agent", "command", "mcp", "operator", "skill"]
Verdict = Literal["", "passed", "approved", "refused"]  # empty for what only looks


class Event(BaseModel):
    type: str


class Passage(BaseModel):
    """What a person marked. The box is in CSS pixels from the top left of the document."""

    kind: Literal["circle", "underline", "dot", "selection"]
    text: str = Field(max_length=2000)
    x: int
    y: int
    width: int
    height: int


class Quote(BaseModel):
    url: str = Field(max_length=8000)
    title: str = Field(max_length=300)
    passages: list[Passage] = Field(min_length=1, max_length=20)


class Message(Event):
    type: Literal["message"] = "message"
    text: str
    author: str
    starts_task: bool = False
    pictures: list[str] = []
    files: list[str] = []
    output_schema: dict[str, Any] | None = None
    quote: Quote | None = None


class StateChanged(Event):
    """The session's new state. `reason` is the question while waiting, else the cause."""

    type: Literal["state"] = "state"
    state: State
    reason: str = ""
    # "limit": it paused at a limit of its budget. "set_aside": it waits for a card without a browser, and goes on with
    # "approved" or "denied".
    code: Literal["", "limit", "set_aside", "approved", "denied"] = ""


class Thought(Event):
    """The next piece of a step's thought. `restart` discards the pieces before it."""

    type: Literal["thought"] = "thought"
    step: int
    text: str
    restart: bool = False


class ActionStarted(Event):
    type: Literal["action"] = "action"
    step: int
    source: Source
    tool: str
    summary: str


class Usage(BaseModel):
    """Tokens. The input includes those that were read from the cache, and those that were written to it."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    def plus(self, other: "Usage | None") -> "Usage":
        return Usage(**{name: count + getattr(other, name, 0) for name, count in self})


class Mark(BaseModel):
    """Where the target was, in hundredths of the viewport."""

    x: float
    y: float
    width: float
    height: float


class Request(BaseModel):
    method: str
    url: str
    status: int | None = None
    failure: str = ""


class Step(Event):
    """A finished step. `mark` is on `picture_before`, or without that on `picture` if the address stayed."""

    type: Literal["step"] = "step"
    step: int
    source: Source
    thought: str = ""
    actions: list[dict[str, Any]] = []
    summary: str = ""
    result: str = ""
    exit_code: int = 0
    cut_short: bool = False  # stopped or interrupted, which is not to say that it had no effect
    url: str = ""
    title: str = ""
    picture: str = ""
    url_before: str = ""
    picture_before: str = ""
    mark: Mark | None = None
    changed: list[str] = []
    verdict: Verdict = ""
    denied: bool = False  # refused on a card, by a person or by its expiry
    risk: str = ""
    requests: list[Request] = []
    other_requests: int = 0
    console: list[str] = []
    targets: list[dict[str, Any]] = []  # each a `Descriptor`, with the argument that it stands `for`
    actions_done: int = 0
    parts_done: int = 0  # of an action that has several
    checked: bool | None = None  # the state that a toggle set
    operator: str = ""  # who handed the controls back, on the step that ends a takeover
    unasked: dict[str, int] = {}
    model_ms: int = 0
    browser_ms: int = 0
    chosen_in: int | None = None  # the step whose reply also chose this one
    usage: Usage | None = None
    security_usage: Usage | None = None  # of the security model, since the step before
    cost: float | None = None  # of both models, in dollars; None if the price or the usage is unknown


class Lesson(Event):
    """The start or the end of a demonstration, whose steps lie between the two."""

    type: Literal["lesson"] = "lesson"
    state: Literal["started", "finished"]
    by: str


class Result(Event):
    type: Literal["result"] = "result"
    output: str
    data: Any = None
    files: list[str] = []


class Change(BaseModel):
    """A field that was edited, by its label on the page."""

    label: str
    before: str
    after: str


class WriteReleased(Event):
    """A write, recorded before it leaves the browser."""

    type: Literal["write"] = "write"
    method: str
    url: str
    released_by: str
    approval_id: str | None = None
    write_id: str = ""
    rule: dict[str, str] | None = None  # its kind, as a skill's release would grant it
    code: str = ""  # why it was released
    permit_id: str | None = None
    granted_by: str = ""  # the rule
    allowance_id: str | None = None
    agreed_by: list[str] = []  # the people behind it, if several agreed
    changes: list[Change] = []
    step: int | None = None  # None for an operator's, which belongs to the step that follows
    action: str = ""
    fingerprints: list[str] = []  # of which its repeat shares one
    unprompted: bool = False  # the page sent it by itself, and it carries nothing that was entered


class WriteAnswered(Event):
    """The site's status, or why there is none. A write without this event may or may not have taken effect."""

    type: Literal["write_answer"] = "write_answer"
    write_id: str
    status: int | None = None
    failure: str = ""
    sent: bool = True  # false if the page had given up on it, so that it never left the browser
    replied: bool = False  # for a socket message, which has no status: the server has sent something since


class CallDecided(Event):
    """A call that passed as a known read, or that the gate denied without asking."""

    type: Literal["verdict"] = "verdict"
    verdict: Literal["pass", "deny"]
    code: str
    method: str
    url: str
    permit_id: str | None = None
    step: int | None = None


class BackgroundWrite(Event):
    """A page's own traffic that passed unasked, with its answer. Repeats are only counted, in `Step.unasked`."""

    type: Literal["background_write"] = "background_write"
    method: str
    url: str
    kind: str
    status: int | None = None
    failure: str = ""


class Notice(Event):
    """Something to tell the operator. `origin` is set when they can lift a block for this session."""

    type: Literal["notice"] = "notice"
    kind: Literal["info", "retry", "blocked", "certificate", "injection", "security_model", "undecidable"]
    text: str
    origin: str = ""
    interruption: str = ""  # the account of an interruption, if the notice tells of one
