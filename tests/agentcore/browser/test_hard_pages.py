"""Each case in hard_pages/cases.json says why its page breaks browser agents."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "hard_pages"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
async def test_hard_page(pilot, site, case):
    site.pages |= {f"/{page.name}": page.read_bytes() for page in FOLDER.glob("*.html")}
    await pilot(f"open {site.url}/{case['page']}")
    kept = ""
    for step in case["steps"]:
        command = step.get("do", "snapshot").replace("$kept", kept)
        if "keep" in step:
            kept = await pilot.ref(step["keep"])
        elif step.get("fails"):
            await pilot.fails(command)
        else:
            output = await pilot(command)
            assert step.get("see", "") in output
            assert "absent" not in step or step["absent"] not in output
