import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.presenters import diffs

TEXTS = st.lists(st.sampled_from(["a", "bb", "221", " ", " ", ".", "\n", "é", "中"]), max_size=40).map("".join)
PAGE = "".join(f"Lorry {number} reports to the gate, and waits until the yard has room.\n" for number in range(5000))


@given(TEXTS, TEXTS)
def test_a_diff_gives_both_texts_back_and_its_short_form_keeps_every_change(before, after):
    parts = diffs.whole_diff(before, after)
    assert "".join(each.text for each in parts if each.kind != "added") == before
    assert "".join(each.text for each in parts if each.kind != "removed") == after
    changed = [
        [each for each in found if each.kind in ("added", "removed")] for found in (parts, diffs.diff(before, after))
    ]
    assert changed[0] == changed[1]


@pytest.mark.parametrize("page", [PAGE, PAGE.replace("\n", " ")], ids=["lines", "one line"])
def test_changes_far_apart_in_a_long_text_are_each_found(page):
    before = f"Open at six. {page}Call extension 221 before unloading. {page}"
    line = diffs.in_one_line(before, before.replace("extension 221", "extension 212").replace("at six", "at ten"))
    assert ("at [six → ten]" in line, "extension [221 → 212] before" in line, len(line) < 400) == (True, True, True)


def test_a_short_value_is_whole():
    assert diffs.in_one_line("555", "") == "555 → (empty)"
