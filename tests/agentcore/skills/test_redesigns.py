import pytest

from tests.agentcore.skills.redesigns import COMMANDS, EXPECTED, KEEPS, LOSES, SCRIPT, Shop


@pytest.mark.benchmark
async def test_most_changes_replay_without_a_model_and_none_acts_on_a_wrong_element(make_pilot, site, impatient):
    pilot = make_pilot("open", viewport_width=500, viewport_height=500)
    skill = await pilot.learn(f"open {site.page(Shop().html)}", *COMMANDS)

    async def replay(shop):
        site.page(shop.html)
        run = await pilot.replay(skill)
        return run, (await pilot("get title")).replace("Page", "").split()

    run, touched = await replay(KEEPS["drawn late"])
    assert (run.error, touched) == ("", EXPECTED)
    impatient()
    stopped, wrong = {}, {}
    for change in KEEPS.keys() - {"drawn late"}:
        run, touched = await replay(KEEPS[change])
        if run.error:
            stopped[change] = run.error
        if touched != EXPECTED[: run.progress.done - 1] or set(run.progress.outputs.values()) - {"$48"}:
            wrong[change] = touched, run.progress.outputs
    for change, (shop, possible) in LOSES.items():
        run, touched = await replay(shop)
        if (touched, run.state, run.progress.outputs) != (EXPECTED[:possible], "stopped", {}):
            wrong[change] = touched, run.error, run.progress.outputs
        else:
            assert run.error.startswith(f"Step {possible + 2} (")
    assert not wrong
    assert list(stopped) == ["a button reworded beyond recognition"], stopped
    assert len(stopped) <= len(KEEPS) // 10
    assert not pilot.host.prompts


async def test_other_shapes_of_page(pilot, site, impatient):
    """Each is learned on the first page, must work on the second, and must do nothing on the third."""

    def button(name):
        return f"<button data-is={name}>Add</button>"

    def flat(*names):
        return "".join(f"{name} {button(name)}<br>" for name in names)

    def plain(*numbers):
        return "".join(f"<div class=row data-is={'it' if n == 12 else n}>Invoice {n}</div>" for n in numbers)

    def orders(*numbers):
        return "<table>" + "".join(f"<tr><td>Ann<td>{n}<td>{button('it' if n == 1002 else n)}" for n in numbers)

    def card(title, name):
        return f"<div><h3>{title}</h3><p>In stock</p>{button(name)}</div>"

    def form(title, field, name):
        return f"<h2>{title}</h2><form action=/{field}><input aria-label={field}>{button(name)}</form>"

    impatient()
    for learned, changed, removed in [
        (flat("one", "it", "two"), flat("it", "two", "one"), flat("one")),
        (plain(11, 12), plain(12, 13, 11), plain(13)),
        (orders(1001, 1002), orders(1002, 1003, 1001), orders(10020)),
        (card("Lamp", "it"), card("Chair", "other") + card("Lamp", "it"), card("Chair", "other")),
        (
            form("Users", "Name", "it"),
            form("Tags", "Tag", "tag") + form("People", "Name", "it"),
            form("Tags", "Tag", "tag"),
        ),
        (button("it"), f"<nav>{button('nav')}</nav><main><h1>New</h1>{button('it')}", f"<nav>{button('nav')}</nav>"),
    ]:
        skill = await pilot.learn(f"open {site.page(learned + SCRIPT)}", "click [data-is=it]")
        for html, title in ((changed, "it"), (removed, "Page")):
            site.page(html + SCRIPT)
            run = await pilot.replay(skill)
            assert (await pilot("get title"), bool(run.error)) == (title, title == "Page"), (html, run.error)
