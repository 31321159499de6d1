"""Goes on with a run that was set aside, once its cards are answered."""

from agentcore.events import Notice, StateChanged
from agentcore.methods import SAFE_METHODS
from agentcore.session import Session
from agentcore.text import shorten
from dashboard import bus
from dashboard.models import Approval
from dashboard.services.queue import set_aside
from dashboard.services.skills import set_aside_runs
from dashboard.services.team import owners

_STILL_WAITS = "The run goes on by itself once its card is answered."


def _in_words(approval: Approval, *, named: bool) -> str:
    action, by = approval.card.action, approval.decided_by or "Pilothouse"
    what = f": “{shorten(action.title or action.summary, 200)}”" if named else ""
    note = f' Their note: "{approval.note}"' if approval.note else ""
    if approval.status == "approved":
        return f"Approved by {by}{what}. The run goes on, and may do that same thing once.{note}"
    return f"Denied by {by}{what}. Nothing was sent.{note}"


async def take_up(session_id: str, session: Session, *, for_message: bool = False) -> None:
    """Record the answers, and go on with the task or the skill. With `for_message`, the caller starts the agent."""
    cards = await bus.db(list, set_aside.cards(session_id))
    if not cards or any(each.status == "expired" for each in cards):
        return
    if any(each.status == "pending" for each in cards):
        await session.log.record(Notice(kind="info", text=_STILL_WAITS))
        return
    if not for_message and (obstacle := await bus.db(owners.obstacle, session_id)):
        await session.fail(f"The run did not go on, and what its card held was not sent. {obstacle}")
        return
    answers = [(each.status == "approved", _in_words(each, named=len(cards) > 1)) for each in cards]
    denial = " ".join(text for approved, text in answers if not approved)
    job_id, ended = await bus.db(set_aside_runs.take_up, session_id, denial, abandon=for_message)
    links = [request.url for each in cards for request in each.card.requests if request.method in SAFE_METHODS]
    changes = [
        StateChanged(state="running", code="approved" if yes else "denied", reason=text) for yes, text in answers
    ]
    await session.take_answers(changes, links)
    if not for_message:
        await (session.replay(job_id, ended) if job_id else session.resume())
