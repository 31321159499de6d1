"""Several actions in one reply: how they divide into steps, and when the rest must not run."""

from dataclasses import dataclass

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action
from agentcore.actions.task import AskUser, Done, SaveMemory
from agentcore.step_run import Outcome


def steps_of(actions: list[Action]) -> list[list[Action]]:
    """Give each action a step of its own, with `done` last.

    Memory is saved in the first step, so that it is kept even if an action fails.
    """
    memory: list[Action] = [each for each in actions if isinstance(each, SaveMemory)]
    steps: list[list[Action]] = [[each] for each in actions if not isinstance(each, SaveMemory | Done)]
    if answer := next((each for each in actions if isinstance(each, Done)), None):
        steps.append([answer])
    return [memory + steps[0], *steps[1:]] if steps else [memory]


@dataclass(frozen=True)
class Place:
    """The document that the agent is on."""

    tab: str = ""
    document: int = 0
    url: str = ""
    tabs: int = 0

    @classmethod
    def of(cls, context: ActionContext) -> "Place":
        tabs = context.browser.tabs
        if not tabs or (len(tabs.all) == 1 and tabs.current.url == "about:blank"):  # reading a file opens the browser
            return cls()
        return cls(tabs.current.id, tabs.current.documents, tabs.current.url, len(tabs.all))


def reason_to_end(context: ActionContext, seen: Place, last: Outcome, following: Action) -> str | None:
    """Say why the next action of a batch must not run. `seen` is where the model was when it chose them."""
    tabs, controls, latest = context.browser.tabs, context.controls, context.activity.latest
    if last.exit_code:
        return "the action before failed"
    if isinstance(following, Done):
        return "the result had not been seen"
    if controls.unread:
        return "a message came"
    if controls.halted:
        return "the run was paused or taken over"
    if isinstance(following, AskUser):
        return None
    if last.asked or (tabs and tabs.network.holding):
        return "the action before needed a decision"
    if last.sent or (latest and latest.sent and latest.step == context.activity.step):  # it may have come late
        return "the action before sent a change"
    if tabs and (tabs.current.dialog or "modal" in tabs.current.reactions):
        return "a dialog opened"
    if Place.of(context) != seen or (tabs and tabs.current.loading_document()):
        return "another page came"
    return None
