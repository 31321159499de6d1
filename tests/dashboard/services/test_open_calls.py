"""An open MCP call, when its worker, its web process or its client goes."""

import pytest

from agentcore.commands.results import CommandResult
from agentcore.events import WriteReleased
from dashboard.api.mcp import answers
from dashboard.models import Instruction, Placement
from dashboard.services.queue import leases
from dashboard.services.records import log
from dashboard.services.sessions import commands, open_calls

CLICK = commands.ToolCall(tool="click", arguments={"ref": "e1"})


def advance(session, call_id, stage):
    if stage != "queued":
        Placement.objects.create(session=session, worker="one")
        leases.take_instructions(session.pk, session.epoch)
    if stage in ("running", "sent"):
        assert open_calls.begin(session.pk, call_id)
    if stage == "sent":
        write = WriteReleased(write_id="w", method="POST", url="https://shop.example/", released_by="ada")
        log.append(session.pk, write.model_dump())


@pytest.mark.parametrize(
    ("stage", "before", "after"),
    [
        ("queued", "waits in the queue", "It was not started"),
        ("behind", "has not started", "It was not started"),
        ("running", "is still running", "It is not run again. No write was sent."),
        ("sent", "sent so far: 1", "Writes sent before that: 1."),
    ],
)
def test_a_restart_ends_the_call_and_says_what_it_had_done(session, who, stage, before, after):
    advance(session, call_id := open_calls.submit(session.pk, who, CLICK, 60), stage)
    assert before in answers.of_call(open_calls.leave(session.pk, call_id, gone=False), []).content[0].text
    leases.recover()
    assert after in open_calls.submit(session.pk, who, CLICK, 60).result.stderr
    assert not open_calls.begin(session.pk, call_id)
    open_calls.close(session.pk, call_id)
    assert isinstance(open_calls.submit(session.pk, who, CLICK, 60), str)


@pytest.mark.parametrize("stage", ["queued", "behind"])
@pytest.mark.parametrize("promised", [False, True])
def test_a_call_does_not_start_once_its_client_has_gone(session, who, stage, promised):
    advance(session, call_id := open_calls.submit(session.pk, who, CLICK, 60), stage)
    if promised:
        open_calls.leave(session.pk, call_id, gone=False)
    open_calls.leave(session.pk, call_id, gone=True)
    assert not Instruction.objects.exists()
    assert not open_calls.begin(session.pk, call_id)
    assert bool(open_calls.standing(session.pk)) == promised  # whoever was told that it would run learns otherwise


def test_a_call_does_not_start_once_its_web_process_has_died(session, who):
    advance(session, call_id := open_calls.submit(session.pk, who, CLICK, -1), "behind")
    assert not open_calls.begin(session.pk, call_id)


def test_a_card_after_a_write_does_not_say_that_nothing_was_sent(session, who, ask):
    advance(session, open_calls.submit(session.pk, who, CLICK, 60), "sent")
    approval = ask()
    call = open_calls.standing(session.pk)
    text = answers.of_call(call, call.approval_ids).content[0].text
    assert "Nothing" not in text
    assert text.endswith(approval.pk)


def test_a_long_result_is_kept_whole_until_it_is_given(session, who):
    advance(session, call_id := open_calls.submit(session.pk, who, CLICK, 60), "running")
    result = CommandResult("click", "long " * 5000, pictures=["data:image/jpeg;base64,AAAA"])
    open_calls.finish(session.pk, call_id, commands.Batch(kind="mcp", commands=[CLICK]), [result], 1)
    leases.recover()
    assert open_calls.standing(session.pk).result == result
    open_calls.close(session.pk, call_id)
    assert [each.results[0]["pictures"] for each in session.executions.all()] == [[]]
