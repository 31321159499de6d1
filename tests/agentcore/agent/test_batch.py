import json

import pytest

from agentcore.controls import UserMessage
from agentcore.skills.compiler import compile_skill
from tests.support.pilot import act
from tests.support.waiting import until

PAGE = """<form method=post action=/effect><input name=item aria-label=Item><input name=note aria-label=Note>
<label><input type=checkbox name=gift> Gift</label><button>Next</button></form>
<a href=/other>Other</a> <a href=/other target=_blank>Beside</a>
<button onclick="history.pushState({}, '', '/pushed')">Route</button>
<button onclick="confirm('Sure?')">Check</button>
<button onclick="box.showModal()">More</button><dialog id=box><button>Close</button></dialog>
<button onclick="fetch('/effect', {method: 'POST'})">Keep</button>
<button disabled>Off</button><button onclick="fetch('/hang')">Load</button>"""
DONE = act("done", output="Finished it.")
NOTE = act("type_text", ref="Note", text="late")


def together(*replies):
    def reply(prompt):
        actions = [action for each in replies for action in json.loads(each(prompt))["actions"]]
        return json.dumps({"thought": "All at once.", "actions": actions})

    return reply


def tools(pilot):
    return [
        [action["tool"] for action in step.actions] for step in pilot.host.of_type("step") if step.source == "agent"
    ]


async def test_each_action_is_a_step_that_passes_the_gate_and_compiles(guarded, site):
    guarded.host.answer = "approved"
    fill = act("type_text", ref="Item", text="lamp"), act("toggle", ref="Gift"), act("click", ref="Next")
    reply = together(*fill, act("save_memory", key="item", value="lamp"))
    await guarded.task("Order.", act("navigate", url=site.page(PAGE)), reply, DONE)
    assert tools(guarded) == [["navigate"], ["save_memory", "type_text"], ["toggle"], ["click"], ["done"]]
    assert [step.chosen_in for step in guarded.host.of_type("step")] == [None, None, 2, 2, None]
    assert (len(guarded.host.prompts), [question.step for question in guarded.host.questions]) == (3, [4])
    assert [write.body for write in site.writes] == [b"item=lamp&note=&gift=on"]
    skill = [step for step in compile_skill(guarded.host.events, "").steps if step.tool != "get"]
    assert [(step.tool, len(step.writes)) for step in skill[1:4]] == [("type_text", 0), ("toggle", 0), ("click", 1)]
    assert skill[2].action["checked"] is True


@pytest.mark.parametrize(
    ("control", "policy", "why"),
    [
        ("Off", "open", "the action before failed"),
        ("Other", "open", "another page came"),
        ("Beside", "open", "another page came"),
        ("Route", "open", "another page came"),
        ("Check", "open", "a dialog opened"),
        ("More", "open", "a dialog opened"),
        ("Keep", "open", "the action before sent a change"),
        ("Keep", "guarded", "the action before needed a decision"),
    ],
)
async def test_the_rest_is_skipped_and_the_model_is_told(make_pilot, site, control, policy, why):
    pilot = make_pilot(policy)
    pilot.host.answer = "approved"
    await pilot(f"open {site.page(PAGE)}")
    await pilot.task("Go.", together(act("click", ref=control), NOTE, DONE), DONE)
    assert tools(pilot) == [["click"], ["done"]]
    assert f"skipped, because {why}: type_text, done." in pilot.host.prompts[-1].user
    assert [each.text for each in pilot.host.of_type("notice")] == [f"Skipped type_text, done, because {why}."]


@pytest.mark.parametrize("reply", [together(NOTE, DONE), together(DONE, NOTE)])
async def test_done_does_not_follow_a_result_that_was_not_seen(pilot, site, reply):
    await pilot(f"open {site.page(PAGE)}")
    await pilot.task("Go.", reply, act("done", output="Seen."))
    assert [each.output for each in pilot.host.of_type("result")] == ["Seen."]
    assert "because the result had not been seen: done." in pilot.host.prompts[-1].user


async def test_nothing_runs_behind_a_question(pilot, site):
    await pilot(f"open {site.page(PAGE)}")
    ending = await pilot.task("Go.", together(NOTE, act("ask_user", question="Send it?"), act("click", ref="Next")))
    assert (ending.state, tools(pilot), site.writes) == ("waiting", [["type_text"], ["ask_user"]], [])


async def test_a_batch_reads_no_more_than_a_prompt_holds(pilot):
    pilot.workspace.write("long.txt", "".join(f"Line {number}\n" for number in range(10_000)).encode())
    await pilot.task("Read.", together(*(act("read_file", path="long.txt", part=part) for part in range(1, 6))), DONE)
    assert tools(pilot) == [["read_file"], ["read_file"], ["done"]]
    assert all(f"Line {number}\n" in pilot.host.prompts[-1].user for number in (500, 1500))


async def test_a_limit_ends_a_batch(make_pilot, site):
    pilot = make_pilot("open", max_steps=2)
    await pilot(f"open {site.page(PAGE)}")
    ending = await pilot.task("Go.", together(NOTE, act("toggle", ref="Gift"), act("click", ref="Next")))
    assert (ending.code, tools(pilot), site.writes) == ("limit", [["type_text"], ["toggle"]], [])


@pytest.mark.parametrize("event", ["message", "takeover"])
async def test_a_person_ends_a_batch(pilot, site, event):
    await pilot(f"open {site.page(PAGE + '<p id=shown></p>')}")
    await pilot.start("Go.", together(act("wait", seconds=30, text="Ready"), act("click", ref="Next")), DONE)
    await until(lambda: pilot.host.of_type("action"))
    if event == "message":
        await pilot.session.say(UserMessage("Not yet."), "Operator")
    else:
        pilot.session.controls.hand_to("Operator")
        pilot.session.controls.hand_to(None)
    await pilot.session.browser.tabs.current.page.evaluate("shown.textContent = 'Ready'")
    await pilot.finished()
    assert (tools(pilot), site.writes) == ([["wait"], ["done"]], [])


SWATCHES = """<body style="margin:0"><canvas id=c width=600 height=400></canvas>
<div style="position:absolute;left:900px;top:50px;width:40px;height:40px;background:linear-gradient(red,blue);%s"></div>
<style>@keyframes spin {to {rotate: 1turn}}</style><script>const pen = c.getContext("2d"); %s</script>"""
PAINTS = "c.onclick = (event) => pen.fillRect(event.x, event.y, 30, 30)"
SPINS = "animation: spin 1.3s linear infinite"


@pytest.mark.parametrize(
    ("style", "script", "state"), [("", PAINTS, "completed"), (SPINS, PAINTS, "completed"), (SPINS, "", "waiting")]
)
async def test_what_only_the_picture_shows_is_progress_unless_it_moves_by_itself(pilot, site, style, script, state):
    clicks = [act("click_coordinates", x=50 * count, y=100) for count in range(1, 6)]
    ending = await pilot.task("Paint.", act("navigate", url=site.page(SWATCHES % (style, script))), *clicks, DONE)
    assert ending.state == state


@pytest.mark.parametrize(("on_click", "state"), [("this.style.outline = '3px solid'", "completed"), ("", "waiting")])
async def test_a_control_that_marks_itself_is_progress_and_a_hover_effect_is_not(pilot, site, on_click, state):
    colours = ["red", "green", "blue", "gold", "pink"]
    buttons = "".join(f'<button onclick="{on_click}" style="background: {each}">{each}</button> ' for each in colours)
    page = site.page(f"<style>button:hover {{ filter: invert(1) }}</style>{buttons}")
    ending = await pilot.task("Pick.", act("navigate", url=page), *(act("click", ref=each) for each in colours), DONE)
    assert ending.state == state
