"""The base class of actions. A subclass that names its `tool` is registered, and the model sees its docstring."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import SkipJsonSchema

from agentcore.actions.context import ActionContext
from agentcore.browser.reading.elements import Query
from agentcore.browser.world import World
from agentcore.errors import NotUnderstood
from agentcore.security.gate.intent import Intent

Effect = Literal[
    "state",  # needs no browser
    "read",  # nothing to wait for afterwards
    "page",  # is followed by settling
    "steps",  # takes steps of its own, each run separately
]
SkillUse = Literal[
    "never",
    "acts",
    "enters",  # puts a value into the page, which a new browser would lack
    "reads",  # its result is an output of the skill
]
Ref = str | SkipJsonSchema[Query]
REGISTRY: dict[str, type["Action"]] = {}


@dataclass(frozen=True)
class Value:
    """A structured result: `--json` gives `value` beside the text."""

    text: str
    value: Any


@dataclass(frozen=True)
class Plan:
    """An action with its target found and nothing done yet. The gate decides whether `run` is called."""

    summary: str
    intent: Intent
    run: Callable[[], Awaitable[str | Value]]
    world: World | None = None
    dialog_completes: bool = True  # whether the action has happened, if a dialog interrupts it
    begins_itself: bool = False  # its first call tells its frame that an action begins, which spares a call
    verify: Callable[[], Awaitable[str]] | None = None  # gives the result, once the page has settled
    checked: bool | None = None  # the state that a toggle sets


class Action(BaseModel, coerce_numbers_to_str=True):
    tool: ClassVar[str]
    effect: ClassVar[Effect]
    for_model: ClassVar[bool]
    in_skills: ClassVar[SkillUse]
    parameters: ClassVar[tuple[str, ...]] = ()  # the arguments that become a skill's parameters
    sets_value: ClassVar[bool] = False  # it gives a field its whole value, so taking it twice does no harm
    may_navigate: ClassVar[bool] = False  # a skill checks where it leads, even if it stayed on its page when recorded
    writes_file: ClassVar[bool] = False  # it leaves the page as it was, and its result is a workspace file
    handles_login: ClassVar[bool] = False  # its value and its result stay out of the log

    def __init_subclass__(
        cls, tool: str = "", effect: Effect = "page", for_model: bool = True, in_skills: SkillUse = "never"
    ) -> None:
        super().__init_subclass__()
        if tool:
            cls.tool, cls.effect, cls.for_model, cls.in_skills = tool, effect, for_model, in_skills
            REGISTRY[tool] = cls

    @classmethod
    def about(cls) -> str:
        """What the model is told about the action: its docstring, on one line."""
        return " ".join((cls.__doc__ or "").split())

    def parts(self) -> Sequence["Action"]:
        """The actions that this one consists of. Each passes the gate and settles separately."""
        return [self]

    async def prepare(self, context: ActionContext) -> None:
        """A hook that runs before the browser is opened."""

    async def plan(self, context: ActionContext) -> Plan:
        """Find the target and state the intent. Actions that touch the page override this; others only `run`."""
        return Plan(self.summary(), Intent("look"), lambda: self.run(context), dialog_completes=False)

    async def run(self, context: ActionContext) -> str | Value:
        raise NotImplementedError

    def summary(self) -> str:
        arguments = (str(value) for _, value in self if value not in (None, "", []) and not isinstance(value, bool))
        return " ".join([self.tool.replace("_", " ").capitalize(), *arguments])

    def as_json(self) -> dict[str, Any]:
        return {"tool": self.tool, **self.model_dump(mode="json", exclude_defaults=True)}


def build(tool: str, arguments: dict[str, Any]) -> Action:
    """Build an action from its arguments. Null means omitted, since a strict schema cannot omit one."""
    try:
        return REGISTRY[tool].model_validate({name: value for name, value in arguments.items() if value is not None})
    except RecursionError:
        raise NotUnderstood("An argument is nested too deeply.") from None
    except ValidationError as error:
        problems = {str(problem["loc"][0]) if problem["loc"] else tool: problem["msg"] for problem in error.errors()}
        raise NotUnderstood("; ".join(f"{name}: {message}" for name, message in problems.items()) + ".") from None
