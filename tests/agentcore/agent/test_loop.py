import json

import pytest

from agentcore.controls import UserMessage
from agentcore.errors import ModelError
from tests.support.pilot import act
from tests.support.waiting import until

ORDER = "<form method=post action=/effect><input name=item aria-label=Item><button>Next</button></form>"
DONE = act("done", output="Finished it.")


def ordering(site):
    return act("navigate", url=site.page(ORDER)), act("type_text", ref="Item", text="lamp"), act("click", ref="Next")


def fail(error):
    def reply(_):
        raise error

    return reply


async def test_a_task_is_worked_step_by_step(guarded, site):
    guarded.host.answer = "approved"
    assert (await guarded.task("Order a lamp.", *ordering(site), DONE)).state == "completed"
    steps = guarded.host.of_type("step")
    assert [step.actions[0]["tool"] for step in steps] == ["navigate", "type_text", "click", "done"]
    assert all(step.picture for step in steps[:3])
    assert [write.body for write in site.writes] == [b"item=lamp"]
    assert guarded.host.of_type("result")[0].output == "Finished it."


async def test_the_pieces_of_a_thought_add_up_to_it(pilot):
    thought = 'Line one\n"quoted" é 🌱 ' * 5
    await pilot.task("Think.", json.dumps({"thought": thought, "actions": [{"tool": "done", "output": "x"}]}))
    pieces = pilot.host.of_type("thought")
    assert len(pieces) > 1
    assert "".join(piece.text for piece in pieces) == thought


async def test_a_denial_and_its_note_reach_the_model(guarded, site):
    guarded.host.answer = {"status": "denied", "note": "Wrong lamp."}
    await guarded.task("Order a lamp.", *ordering(site), DONE)
    assert "Denied by Operator" in guarded.host.prompts[-1].user
    assert "User, on denying that: Wrong lamp." in guarded.host.prompts[-1].user
    assert not site.writes


async def test_a_denied_action_may_be_put_to_the_operator_again(guarded, site):
    answers = iter(["denied", "approved"])
    guarded.host.answer = lambda _: next(answers)
    await guarded.task("Order a lamp.", *ordering(site), act("click", ref="Next"), DONE)
    assert len(site.writes) == 1


async def test_a_question_waits_for_its_answer(pilot):
    waiting = await pilot.task("Pick one.", act("ask_user", question="Which colour?"))
    assert (waiting.state, waiting.reason) == ("waiting", "Which colour?")
    assert (await pilot.task("Ochre.", DONE)).state == "completed"
    assert "You asked: Which colour?\nUser: Ochre." in pilot.host.prompts[-1].user


async def test_a_follow_up_has_the_same_page_and_memory(pilot, site):
    await pilot.task("Look.", act("navigate", url=site.page("<p>Heron")), act("save_memory", key="k", value="v7"), DONE)
    await pilot.task("And now?", DONE)
    prompt = pilot.host.prompts[-1].user
    assert "User (a new task): And now?" in prompt
    assert "k: v7" in prompt
    assert "Heron" in prompt.rpartition("# The page now")[2]


async def test_a_new_owner_goes_on_from_the_log(make_pilot):
    first = make_pilot()
    script = act("save_memory", key="k", value="v7"), act("ask_user", question="Sure?")
    await first.task("Count.", *script, schema={"type": "integer"})
    second = make_pilot(host=first.host)
    await second.task("Yes.", act("done", output="7"))
    assert "k: v7" in first.host.prompts[-1].user
    assert [step.step for step in first.host.of_type("step")] == [1, 2, 3]
    assert first.host.of_type("result")[0].data == 7


async def test_pause_holds_the_next_action_until_resume(guarded, site):
    guarded.host.answer = None
    await guarded.start("Order.", *ordering(site), DONE)
    await until(lambda: guarded.host.questions)
    await guarded.session.pause("Operator")
    guarded.host.decisions.put_nowait("approved")
    await until(lambda: guarded.host.of_type("state")[-1].state == "paused")
    assert len(guarded.host.prompts) == 3
    await guarded.session.resume()
    assert (await guarded.finished()).state == "completed"


async def test_stop_withdraws_what_is_held(guarded, site):
    guarded.host.answer = None
    await guarded.start("Order.", *ordering(site))
    await until(lambda: guarded.host.questions)
    await guarded.session.stop("Operator")
    assert (await guarded.finished()).state == "stopped"
    assert guarded.host.withdrawn
    assert 'value="lamp"' in await guarded("snapshot")
    assert not site.writes


async def test_a_message_that_crosses_the_answer_is_read_first(pilot):
    def answer_while_the_user_writes(prompt):
        pilot.session.controls.unread.append(UserMessage("One more thing."))
        return DONE(prompt)

    await pilot.task("Go.", answer_while_the_user_writes, act("done", output="Both things."))
    assert [result.output for result in pilot.host.of_type("result")] == ["Both things."]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Sure, I can help!", "not one JSON object"),
        ("", "empty"),
        ('{"thought": "x", "actions": []}', '"actions"'),
        (act("teleport"), 'no tool "teleport"'),
        (act("eval", source="1"), 'no tool "eval"'),
        (act("navigate"), "url: Field required"),
    ],
)
async def test_an_unusable_reply_goes_back_with_the_reason(pilot, reply, reason):
    assert (await pilot.task("Go.", reply, DONE)).state == "completed"
    assert reason in pilot.host.prompts[-1].user.rpartition("could not be used")[2]


async def test_unusable_replies_end_in_a_failure_that_can_be_resumed(make_pilot):
    pilot = make_pilot(max_retries_per_step=1)
    failed = await pilot.task("Go.", "no", "still no")
    assert failed.state == "failed"
    assert "2 unusable replies" in failed.reason
    pilot.host.script.append(DONE)
    await pilot.session.resume()
    assert (await pilot.finished()).state == "completed"


async def test_only_passing_failures_of_the_server_are_retried(pilot):
    script = fail(ModelError("Busy.", transient=True)), fail(ModelError("Wrong key."))
    assert (await pilot.task("Go.", *script)).reason == "Wrong key."
    assert [notice.text for notice in pilot.host.of_type("notice")] == ["Busy. Trying again in 0.5 s."]


async def test_an_action_that_changes_nothing_is_not_repeated(pilot, site):
    page = site.page("<button onclick=\"fetch('/effect', {method: 'POST'})\">Nothing</button>")
    stuck = await pilot.task("Go.", act("navigate", url=page), *[act("click", ref="Nothing")] * 4)
    assert stuck.state == "waiting"
    assert "stuck" in stuck.reason
    assert len(site.writes) == 1


async def test_going_round_in_a_circle_is_stopped(pilot, site):
    there_and_back = [act("navigate", url=site.page("<p>A", "/a")), act("navigate", url=site.page("<p>B", "/b"))]
    assert "stuck" in (await pilot.task("Go.", *there_and_back * 10)).reason


async def test_saving_memory_is_not_being_stuck(pilot):
    notes = [act("save_memory", key=f"k{number}", value="v") for number in range(8)]
    assert (await pilot.task("Go.", *notes, DONE)).state == "completed"


async def test_the_step_limit_pauses(make_pilot):
    pilot = make_pilot(max_steps=2)
    note = act("save_memory", key="k", value="v")
    assert (await pilot.task("Go.", note, note, DONE)).state == "paused"
    await pilot.session.resume()
    assert (await pilot.finished()).state == "completed"


async def test_a_result_is_held_to_the_schema(pilot):
    schema = {"type": "object", "properties": {"price": {"type": "number"}}, "required": ["price"]}
    await pilot.task("Price?", act("done", data='{"price": "four"}'), act("done", data={"price": 4}), schema=schema)
    assert "$.price" in pilot.host.prompts[-1].user
    assert [result.data for result in pilot.host.of_type("result")] == [{"price": 4}]


async def test_a_long_page_is_cut_to_the_viewport_and_can_be_searched(pilot, site):
    page = site.page("".join(f"<p>Paragraph {number} of a long page about nothing much.</p>" for number in range(3000)))
    await pilot.task("Read.", act("navigate", url=page), act("snapshot", search="Paragraph 2718 "), DONE)
    after_opening, after_searching = (prompt.user for prompt in pilot.host.prompts[1:])
    assert len(after_opening) < 16_000
    assert "Paragraph 0 " in after_opening
    assert "Paragraph 2718 of" not in after_opening
    assert "Paragraph 2718 of" in after_searching


async def test_the_model_sees_the_screenshot_that_it_asked_for(pilot, site):
    await pilot.task("Look.", act("navigate", url=site.page("<p>Hi")), act("screenshot"), DONE)
    assert [len(prompt.images) for prompt in pilot.host.prompts] == [0, 0, 1]
