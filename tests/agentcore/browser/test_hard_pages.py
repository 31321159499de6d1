"""Each case in a folder's cases.json says why its page breaks browser agents."""

import json
from pathlib import Path

import pytest

FOLDERS = [Path(__file__).parent / name for name in ("hard_pages", "widget_pages")]
CASES = [(folder, case) for folder in FOLDERS for case in json.loads((folder / "cases.json").read_text())]


@pytest.mark.parametrize(("folder", "case"), CASES, ids=[case["name"] for _, case in CASES])
async def test_hard_page(pilot, site, folder, case):
    site.pages |= {f"/{page.name}": page.read_bytes() for page in folder.iterdir()}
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
