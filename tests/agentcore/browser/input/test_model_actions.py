"""The actions that only a model or an MCP client has."""

import json

from tests.support.pilot import act


async def test_fill_form_works_each_field_in_its_own_way(pilot, visit):
    await visit("""<input aria-label=Name><input type=checkbox aria-label=Gift><input type=date aria-label=Day>
        <select aria-label=Size><option>S<option>L</select>""")
    values = {"Name": "Ann", "Gift": True, "Day": "2026-03-31", "Size": "L"}
    fields = [{"ref": await pilot.ref(name), "value": value} for name, value in values.items()]
    await pilot.task("Fill it in", act("fill_form", fields=fields), act("done", output="Filled"))
    assert "Fill 4 fields" in [step.summary for step in pilot.host.of_type("step")]
    held = "[...document.body.children].map((field) => field.checked || field.value)"
    assert json.loads(await pilot(f"eval {held}")) == list(values.values())


async def test_click_coordinates(pilot, show, said):
    await show('<canvas style="position: fixed; inset: 0" onclick="say([event.offsetX, event.offsetY])"></canvas>')
    await pilot.task("Click it", act("click_coordinates", x=40, y=30), act("done", output="Clicked"))
    assert await said() == ["40,30"]
