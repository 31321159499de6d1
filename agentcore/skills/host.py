"""What replay needs from the application, which keeps the skills and how far each run has come."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel

from agentcore.host import Host
from agentcore.skills.definition import Definition

RunState = Literal[
    "queued",
    "running",
    "succeeded",
    "stopped",  # it can be resumed, and no write will be repeated
    "unsure",  # only a person can say how it may go on
    "skipped",
]


class Progress(BaseModel):
    """How far a run has come. Steps count from 0. `wrote_at` is saved before the write leaves the browser."""

    done: int = 0
    wrote_at: int | None = None
    landing: tuple[int, str] | None = None  # a step, and an address at which a new browser can start on it
    after_write: tuple[int, str] | None = None  # the same for the last write, even if the page held input then
    outputs: dict[str, Any] = {}
    results: list[dict[str, Any]] = []  # of the latest attempt, as for a batch of commands
    milliseconds: int = 0
    tokens: int = 0
    repairs: int = 0

    @property
    def has_unfinished_write(self) -> bool:
        """Whether a step that did not finish has sent something."""
        return self.wrote_at is not None and self.wrote_at >= self.done

    @property
    def fresh_start(self) -> tuple[int, str] | None:
        """The step and address to resume at in a new browser. None if that would repeat a write or lose input."""
        if self.wrote_at is None:
            return 0, ""
        return self.landing if self.landing and self.landing[0] > self.wrote_at else None


class Options(BaseModel):
    stop_on_error: bool = True
    repair: bool = True
    timeout: float | None = None
    by_model: bool = False  # ordered by the model, so its addresses cannot allow a private server


class Run(BaseModel):
    id: str
    key: str
    version: int
    release_id: str
    row: int | None = None
    definition: Definition
    values: dict[str, str]
    options: Options = Options()
    progress: Progress = Progress()
    state: RunState = "running"
    error: str = ""


class SkillHost(Host, Protocol):
    async def order_run(self, key: str, params: dict[str, str]) -> str:
        """Queue a run that the model asked for. Returns its job's id, or raises `ActionError`."""

    async def next_run(self, job_id: str) -> Run | None:
        """Takes the job's next queued run, which nobody else can then take."""

    async def save_run(self, run: Run) -> None:
        """Store the run's progress. Raises `Superseded` if the session has another owner."""

    async def abandon_job(self, job_id: str, why: str) -> None: ...

    async def offer_repair(self, run: Run, repaired: Definition, note: str) -> int:
        """Save the repaired skill as a draft, and return its version number."""
