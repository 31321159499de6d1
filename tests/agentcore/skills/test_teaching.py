from agentcore.security.secrets import Secret
from agentcore.skills.compiler import compile_skill

PAGE = """<h1>Order</h1><p>Just words.
<form action=/done><label>Name <input name=name></label><label>Card number <input id=card></label>
<label>Password <input id=pw type=password></label><label>Key <input id=key type=password></label>
<label><input type=checkbox name=gift> Gift</label><label>Size <select name=size><option>S<option>L</select></label>
<iframe src=$OTHER/frame></iframe><button hidden></button></form>"""


async def test_what_is_done_by_hand_becomes_steps(pilot, site):
    pilot.host.stored_secrets = [Secret("key", "plum-Orbit-7731", ["127.0.0.1"])]
    site.page("<button onclick=\"fetch('/effect')\">Agree</button>", "/frame")
    site.page("<p>Number: <b>4711</b>", "/done")
    await pilot(f"open {site.page(PAGE)}")
    session = pilot.session
    await session.teaching.start("Operator")
    session.controls.hand_to("Operator")
    page = session.browser.tabs.current.page
    await page.get_by_text("Just words.").click()
    await page.get_by_label("Card number").fill("4242424242424242")
    await page.get_by_label("Password").fill("typed-by-hand")
    await page.get_by_label("Key").fill("plum-Orbit-7731")
    await page.get_by_text("Gift").click()
    await page.get_by_label("Size").focus()
    await page.keyboard.press("ArrowDown")
    await page.frame_locator("iframe").get_by_role("button").click()
    await page.get_by_label("Name").click()
    await page.keyboard.type("Adx")
    for key in ("Backspace", "a", "Enter"):
        await page.keyboard.press(key)
    await page.get_by_text("4711").dblclick()
    await session.teaching.finish("Operator")
    session.controls.hand_to(None)

    skill = compile_skill(pilot.host.events[1:], "")
    assert list(map(str, skill.steps)) == [
        f"Open {site.url}/page",
        'Type "{{card_number}}" into textbox "Card number"',
        'Type "{{password}}" into textbox "Password"',
        'Type "{{secret:key}}" into textbox "Key"',
        'Check checkbox "Gift"',
        'Select "{{size}}" in combobox "Size"',
        'Click button "Agree"',
        'Type "{{name}}" into textbox "Name"',
        'Press Enter in textbox "Name"',
        'Read text "Number:"',
    ]
    assert [each.default for each in skill.parameters] == [None, None, "L", "Ada"]
    assert [word for word in ("42424242", "by-hand", "plum-Orbit") if word in str(pilot.host.events)] == []
    run = await pilot.replay(skill, {"card_number": "4000056655665556", "password": "other", "name": "Bo"})
    assert (run.error, run.progress.outputs, len(site.effects)) == ("", {"number": "4711"}, 2)
    assert await pilot("get url") == f"{site.url}/done?name=Bo&gift=on&size=L"
