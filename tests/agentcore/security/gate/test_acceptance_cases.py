"""A write asks once, never arrives when denied and arrives once when approved. A read asks nothing."""

import json
from pathlib import Path

import pytest

from tests.support.waiting import until

CASES = json.loads(Path(__file__).with_name("gate_cases.json").read_text())


def cases(*, reads):
    return [pytest.param(case, id=case["name"]) for case in CASES if ("see" in case) == reads]


async def perform(pilot, site, case):
    for name, html in case.get("files", {}).items():
        site.page(html, f"/{name}")
    await pilot(f"open {site.page(case['html'])}")
    for command in case["do"]:
        await pilot.run(command)


def changes(site):
    return [each for each in site.requests if each in site.effects or b"plan=gold" in each.body]


@pytest.mark.parametrize("case", cases(reads=False))
async def test_a_write_asks_once(guarded, site, case):
    await perform(guarded, site, case)
    await until(lambda: guarded.host.questions)
    assert not changes(site)

    guarded.host.answer = "approved"
    await perform(guarded, site, case)
    await until(lambda: changes(site))
    assert (len(guarded.host.questions), len(changes(site))) == (2, 1)


@pytest.mark.parametrize("case", cases(reads=True))
async def test_a_read_asks_nothing(guarded, site, case):
    await perform(guarded, site, case)
    await guarded(f"wait --text '{case['see']}'")
    assert not guarded.host.questions
