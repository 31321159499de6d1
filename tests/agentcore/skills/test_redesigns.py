from tests.agentcore.skills.redesigns import COMMANDS, EXPECTED, KEEPS, LOSES, Shop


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
