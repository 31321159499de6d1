"""Words the answers to tool calls. All but a call's own success are tool errors, so that none is taken for one."""

from collections.abc import Sequence

from mcp import types

from agentcore.commands.results import CommandResult
from dashboard.api.mcp.tools import GET_RESULT, name_of
from dashboard.services.sessions.open_calls import Standing

WAIT_AGAIN = f"Do not repeat it. Call {GET_RESULT} to wait for its result."
_STAGES = {
    "queued": "has not started: it waits in the queue for a browser. It starts when one is free.",
    "behind": "has not started: a person has the controls, or the browser has other work. It starts after that.",
    "running": "is still running.",
}


def text(words: str, *, failed: bool = True, pictures: Sequence[str] = ()) -> types.CallToolResult:
    images = [types.ImageContent(data=url.partition(",")[2], mime_type=url[5:].partition(";")[0]) for url in pictures]
    return types.CallToolResult(content=[types.TextContent(text=words), *images], is_error=failed)


def _progress(call: Standing, cards: Sequence[str]) -> str:
    """Say what an unfinished call waits for, and what it has sent."""
    state = _STAGES[call.stage]
    if cards and call.stage == "running":
        held = "What it holds has not been sent" if call.writes_sent else "Nothing has been sent yet"
        state = f"waits for the user's approval. {held}, and it may still be sent once approved."
    sent = f" Writes that it has sent so far: {call.writes_sent}." if call.writes_sent else ""
    link = f" Ask the user to decide at {' and '.join(cards)}" if cards else ""
    return f"{name_of(call.tool)} {state}{sent} {WAIT_AGAIN}{link}"


def of_result(result: CommandResult) -> types.CallToolResult:
    return text(result.stdout or result.stderr, failed=bool(result.exit_code), pictures=result.pictures)


def of_call(call: Standing, cards: Sequence[str]) -> types.CallToolResult:
    """Answer for the call that the client waits for. `cards` are the addresses of the pending approvals."""
    return of_result(call.result) if call.result else text(f"Not finished. {_progress(call, cards)}")


def in_the_way(earlier: Standing, cards: Sequence[str]) -> types.CallToolResult:
    """Refuse an action because of an earlier call, and say how that one stands or ended."""
    if not (result := earlier.result):
        return text(f"This action was not run, since an earlier call is not finished. {_progress(earlier, cards)}")
    return text(
        f"This action was not run, since you have not seen the result of the earlier {name_of(earlier.tool)}, which "
        f"{'failed' if result.exit_code else 'succeeded'}. Read it, and then send this action only if it is still "
        f"needed.\n\n{result.stdout or result.stderr}",
        pictures=result.pictures,
    )
