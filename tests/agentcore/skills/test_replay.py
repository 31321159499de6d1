"""Replay through the gate, its repair, and where it may resume."""

import asyncio

from agentcore.security.secrets import Secret
from agentcore.skills.compiler import compile_skill
from tests.support.pilot import act
from tests.support.site import Answer, redirect
from tests.support.waiting import until

FORM = "<form method=post action=/effect><label>Item <input name=item></label><button>{}</button></form>"


async def ordering(pilot, site):
    site.pages["/effect"] = redirect("/orders/17")
    site.page("<p>Number: <b>17</b>", "/orders/17")
    pilot.host.answer = "approved"
    skill = await pilot.learn(f"open {site.page(FORM.format('Send'))}", "fill input lamp", "click button", "get text b")
    site.requests.clear()
    pilot.host.questions.clear()
    return skill


async def test_replay_passes_the_gate_and_a_releases_rules_hold_only_for_it(guarded, site):
    skill, host = await ordering(guarded, site), guarded.host
    host.classifier = lambda prompt: host.prompts.append(prompt) or "{}"
    host.answer = "denied"
    denied = await guarded.replay(skill)
    assert (denied.state, denied.progress.results[-1]["exit_code"], site.effects) == ("stopped", 3, [])

    host.release_rules = set(skill.writes)
    site.pages["/effect"] = redirect("/orders/18")
    site.page("<p>Number: <b>18</b>", "/orders/18")
    run = await guarded.replay(skill, {"Item": "chair"})
    assert (run.error, run.progress.outputs, len(host.questions)) == ("", {"number": "18"}, 1)
    assert ([each.body for each in site.effects], host.prompts) == ([b"item=chair"], [])

    site.page(FORM.format("Send").replace("/effect", "/effect/other"))
    assert "Denied" in (await guarded.replay(skill)).error

    host.classifier = None
    await guarded(f"open {site.page(FORM.format('Next'))}")
    await guarded.fails("click button", 3)
    assert len(site.effects) == 1


async def test_a_step_that_has_sent_its_write_is_never_taken_again(pilot, site, impatient):
    skill = await ordering(pilot, site)
    impatient()
    site.page(FORM.format("Gone"))
    stopped = await pilot.replay(skill)
    assert stopped.error.startswith('Step 3 (Click button "Send")')
    await pilot("eval document.querySelector('button').textContent = 'Send'")
    site.page("<p>Wait", "/orders/17")
    resumed = await pilot.replay(skill, progress=stopped.progress)
    assert [each["step_index"] for each in resumed.progress.results] == [2, 3]

    await pilot("close")
    site.page("<p>Number: <b>17</b>", "/orders/17")
    in_a_new_browser = await pilot.replay(skill, progress=resumed.progress)
    assert (in_a_new_browser.progress.outputs, len(site.effects)) == ({"number": "17"}, 1)

    site.page(FORM.format("Send"))
    site.pages["/effect"] = Answer("Sorry", 500)
    failed = await pilot.replay(skill)
    assert (failed.state, "answered 500" in failed.error) == ("unsure", True)
    assert ((await pilot.replay(skill, progress=failed.progress)).state, len(site.effects)) == ("unsure", 2)

    on_record = []
    site.pages["/effect"] = lambda _: on_record.append(pilot.host.saved_runs[-1]) or (site.release.wait(60) and "late")
    replaying = asyncio.create_task(pilot.replay(skill))
    await until(lambda: on_record)
    await pilot.session.stop("Operator")
    assert (on_record[0].progress.wrote_at, (await replaying).state) == (2, "unsure")


async def test_the_agent_repairs_one_step_and_no_more(pilot, site, impatient):
    skill, host = await ordering(pilot, site), pilot.host
    impatient()
    site.page("<form method=post action=/effect><label>Product <input name=what></label><button>Place it</button>")
    host.script += [act("type_text", ref="Product", text="its own idea"), act("click", ref="Place it")]
    run = await pilot.replay(skill, {"item": "chair"}, repair=True)
    assert (run.error, run.progress.repairs, [each.body for each in site.effects]) == ("", 2, [b"what=chair"])
    (repaired,) = host.repairs
    assert list(map(str, repaired.steps[1:3])) == ['Type "{{item}}" into textbox "Product"', 'Click button "Place it"']
    assert ((await pilot.replay(repaired)).error, len(host.prompts)) == ("", 2)

    wall = (
        "<div style='position:fixed;inset:0;background:#fff'><button onclick=parentNode.remove()>Agree</button></div>"
    )
    site.page(FORM.format("Send") + wall)
    host.script += [act("click", ref="Agree"), act("done")]
    assert (await pilot.replay(skill, repair=True)).error == ""
    assert [(str(step), step.optional) for step in host.repairs[1].steps[1:2]] == [('Click button "Agree"', True)]

    site.page("<label>Item <input></label>")
    host.script += [act("ask_user", question="There is no such button.")]
    assert "There is no such button." in (await pilot.replay(skill, repair=True)).error
    assert (len(host.repairs), len(site.effects)) == (2, 3)


async def test_an_agents_run_becomes_a_skill(pilot, site):
    pilot.host.stored_secrets = [Secret("pin", "plum-Orbit-7731", ["127.0.0.1"])]
    people = "".join(f"<tr><td>{name}<td><a href=/people/{n}>Open</a>" for n, name in enumerate(("ann", "bert")))
    for number, balance in enumerate(("12.50", "99.00")):
        site.page(f"<dl><dt>Balance<dd>{balance}</dl>", f"/people/{number}")
    url = site.page(f"""<input id=q aria-label=Person><input id=p type=password aria-label=Password>
      <input id=s aria-label=Token><select id=y aria-label=Year><option>2025<option>2026</select><table>{people}""")
    fields = {"#q": "ann", "#p": "typed-out-loud", "#s": "{{secret:pin}}", "#y": "2026", "#missing": "x"}
    await pilot.task(
        "Find it.",
        act("navigate", url=url),
        act("switch_tab", index=7),
        act("fill_form", fields=[{"ref": ref, "value": value} for ref, value in fields.items()]),
        act("click", ref="Open"),
        act("save_memory", key="balance", value="12.50"),
        act("done", output="12.50"),
    )
    skill = compile_skill(pilot.host.events, "")
    assert list(map(str, skill.steps[1:])) == [
        'Type "{{person}}" into textbox "Person"',
        'Type "{{password}}" into textbox "Password"',
        'Type "{{secret:pin}}" into textbox "Token"',
        'Select "{{year}}" in combobox "Year"',
        'Click link "Open" of "{{person}}"',
        'Read text "Balance"',
    ]
    assert [(each.default, each.sensitive) for each in skill.parameters] == [
        ("ann", False),
        (None, True),
        ("2026", False),
    ]
    run = await pilot.replay(skill, {"person": "bert", "password": "another-one-4"})
    assert (run.error, run.progress.outputs) == ("", {"balance": "99.00"})
    kept = str([pilot.host.events, pilot.host.transcripts, skill])
    assert [word for word in ("typed-out-loud", "another-one", "plum-Orbit") if word in kept] == []


async def test_a_step_keeps_its_evidence(pilot, site):
    pilot.host.sees, site.pages["/broken"] = True, Answer("no", 500)
    script = "o.textContent='Opened'; console.error('Oops'); fetch('/broken')"
    url = site.page(f'<p id=o>Closed</p><button style="position:fixed;left:50%" onclick="{script}">Open</button>')
    await pilot.task("Go.", act("navigate", url=url), "Not JSON", act("click", ref="Open"), act("done"))
    opened, clicked, _ = pilot.host.of_type("step")
    assert (clicked.picture_before, clicked.mark.x, clicked.verdict) == (opened.picture, 50, "passed")
    assert (clicked.changed, "Oops" in clicked.console) == (["- Closed", "+ Opened"], True)
    assert [(each.url, each.status) for each in clicked.requests] == [(f"{site.url}/broken", 500)]
    unusable, used = pilot.host.transcripts[clicked.step]
    picture, text = used["messages"][1]["content"]
    assert (unusable["reply"], text["text"]) == ("Not JSON", pilot.host.prompts[2].user)
    assert picture["image_url"]["picture"].isdigit()

    await pilot("eval o.textContent = 'By command'", "get title")
    later = await until(lambda: pilot.host.amendments.get(4))
    assert (later["changed"], pilot.host.of_type("step")[3].targets) == (["- Opened", "+ By command"], [])


async def test_a_target_is_found_although_its_row_contains_this_runs_password(pilot, site):
    rows = "".join(
        f"<tr><td>Order {number}<td><button onclick=\"fetch('/effect?{number}')\">Show</button>"
        for number in (971234, 800000)
    )
    url = site.page(f"<input id=pin type=password aria-label=PIN><table>{rows}</table>")
    skill = await pilot.learn(f"open {url}", "fill #pin plum-Orbit", "click 'tr:first-child button'")
    run = await pilot.replay(skill, {"pin": "71234"})  # too large to be the site's port
    assert (run.error, [each.path for each in site.effects]) == ("", ["/effect?971234"] * 2)
