"""Which values become parameters, and what they are called."""

import pytest

from agentcore.skills.compiler import Compiler, compile_skill
from agentcore.skills.naming import short_name
from tests.support.pilot import act


@pytest.mark.parametrize(
    ("task", "address", "slotted"),
    [
        ("Comment on ticket 6.", "/ticket/6", "/ticket/{{ticket}}"),
        ("Close #6 at http://a.test:6/", "/issues/6/edit?page=6", "/issues/{{issue}}/edit?page=6"),
        ("Close http://a.test/ticket/6.", "/ticket/6#top", "/ticket/{{ticket}}#top"),
        ("Close issue 6 on form 3", "/form2/issue6", "/form2/issue{{issue}}"),
        ("Close issue6", "/tracker/issue6", "/tracker/{{tracker}}"),
        ("Pay order A-17", "/view.php?id=A-17&action=pay", "/view.php?id={{order}}&action=pay"),
        ("Find the blue lamp", "/search?q=blue+lamp", "/search?q={{search}}"),
        ("Edit the wiki page SandBox", "/wiki/SandBox?action=edit", "/wiki/{{wiki}}?action=edit"),
        ("Lock the user ann", "/#/users/ann", "/#/users/{{user}}"),
        ("Add a new ticket for 16 lamps at 6.50", "/tickets/new/6", "/tickets/new/6"),
        ("Add a user in the admin", "/admin/auth/user/add/", "/admin/auth/user/add/"),
        ("Open http://a.test/v2/form2.html", "/v2/form2.html", "/v2/form2.html"),
    ],
)
def test_a_value_of_the_task_in_an_address(task, address, slotted):
    assert Compiler(task=task).address_with_slots(f"http://a.test{address}") == f"http://a.test{slotted}"


@pytest.mark.parametrize(
    ("label", "attribute", "name"),
    [
        ("Your name", "n", "your_name"),
        ("You may use WikiFormatting here.", "comment", "comment"),
        ("Quantity (in boxes of twelve)", "qty", "quantity"),
        ("Please enter the delivery address of the new customer", "f_12", "delivery_address"),
    ],
)
def test_a_parameter_has_a_short_name(label, attribute, name):
    assert short_name(label, attribute) == name


@pytest.mark.parametrize("link", ["No. 6", "Printer 6 jams again today"])
async def test_the_link_that_was_clicked_follows_the_task(pilot, site, link):
    titles = {6: "Printer 6 jams again today", 7: "No ink"}
    for number in titles:
        form = f"<form method=post action=/effect><input name=id type=hidden value={number}>"
        site.page(
            f"<h1>Ticket #{number}</h1>{form}<input name=h aria-label=Hours><button>Save</button>", f"/ticket/{number}"
        )
    rows = (
        f"<tr><td><a href=/ticket/{n}>No. {n}</a><td><a href=/ticket/{n}>{title}</a>" for n, title in titles.items()
    )
    steps = act("navigate", url=site.page(f"<table>{''.join(rows)}")), act("click", ref=link)
    await pilot.task("Go.", *steps, act("type_text", ref="Hours", text="6"), act("click", ref="Save"), act("done"))
    run = await pilot.replay(
        compile_skill(pilot.host.events, "Book 6 hours on ticket 6."), {"ticket": "7", "hours": "2"}
    )
    assert (run.error, site.effects[-1].body) == ("", b"id=7&h=2")


async def test_a_link_within_a_records_page_stays_a_click(pilot, site):
    for number in (6, 7):
        site.page(
            "<a href=#more onclick='f.hidden=false'>More</a><input id=f hidden aria-label=Hours>", f"/ticket/{number}"
        )
    steps = act("navigate", url=f"{site.url}/ticket/6"), act("click", ref="More")
    await pilot.task("Go.", *steps, act("type_text", ref="Hours", text="2"), act("done"))
    run = await pilot.replay(compile_skill(pilot.host.events, "Book hours on ticket 6."), {"ticket": "7"})
    assert (run.error, run.state) == ("", "succeeded")
