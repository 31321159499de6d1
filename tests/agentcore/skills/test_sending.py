"""A step that should send and does not has failed."""

import pytest

from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import Definition
from agentcore.skills.sending import duty_of
from tests.support.site import Answer

FORM = """<form onsubmit="event.preventDefault(); send(mail.value)"><input id=mail type=email aria-label=Email
  aria-describedby=why><button>Add</button></form><p id=why></p><p id=loud role=alert></p><p id=plain></p><script>
const refusals = {
  "marked@a.test": () => { mail.ariaInvalid = true; why.textContent = "Is taken" },
  "loud@a.test": () => { loud.textContent = "Not on Sundays"; fetch("/heartbeat", {method: "POST", body: "1"}) },
  "plain@a.test": () => plain.textContent = "Try later",
  "box@a.test": () => alert("No boxes"),
};
const send = (body) => refusals[body] ? refusals[body]() : fetch("/effect", {method: "POST", body});
</script>"""


async def test_a_refused_form_stops_with_the_pages_message(pilot, site, impatient):
    site.pages["/effect"] = lambda request: Answer("No", 422) if b"site" in request.body else "Thanks"
    skill = await pilot.learn(f"open {site.page(FORM)}", "fill input first@a.test", "click button")
    older = Definition(**skill.model_dump(exclude={"steps": {"__all__": {"noise"}}}))
    impatient()
    for definition, email, message in (
        (older, "lou-at-a.test", "Email: Please include an '@'"),
        (skill, "marked@a.test", '"Email: Is taken"'),
        (skill, "loud@a.test", '"Not on Sundays"'),
        (older, "plain@a.test", '"Try later"'),
        (skill, "site@a.test", "answered 422"),
        (skill, "box@a.test", '"No boxes"'),
    ):
        run = await pilot.replay(definition, {"email": email})
        assert (run.state, run.progress.wrote_at, message in run.error) == ("stopped", None, True), run.error


def rule(path):
    return Rule(origin="https://a.test", method="POST", path=path, operation="")


def click(*paths, submits="", **more):
    target = {"role": "button", "family": "press", "submits": submits}
    return {
        "action": {"tool": "click", "ref": "ref"},
        "targets": {"ref": target},
        "writes": [*map(rule, paths)],
        **more,
    }


OPEN = {"action": {"tool": "navigate", "url": "https://a.test"}, "writes": [rule("/sync")]}
READ = {"action": {"tool": "snapshot"}, "output": "page", "writes": [rule("/late")]}


@pytest.mark.parametrize(
    ("steps", "has_moved", "fails_on"),
    [
        ([click("/save")], False, "silence"),
        ([click(), READ], False, "silence"),
        ([click("/save", noise=[]), click("/other")], False, "silence"),
        ([click("/save"), click("/other")], False, "alert"),
        ([click("/save", submits="1"), click("/other")], False, "silence"),
        ([click("/save", noise=[rule("/save")])], False, "field"),
        ([click("/api/heartbeat")], False, "field"),
        ([click("/sync")], False, "field"),
        ([click("/seen-by-itself")], False, "field"),
        ([click("/saml", noise=[])], True, "field"),
    ],
)
def test_only_a_steps_own_write_is_required(steps, has_moved, fails_on):
    definition = Definition(steps=[OPEN, *steps])
    assert duty_of(definition, 1, {rule("/seen-by-itself")}, has_moved=has_moved).fails_on == fails_on
