import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.browser.reading import phrases
from agentcore.errors import ActionError


def edits(text, old, new, **options):
    return phrases.splices_for(text, *phrases.find(text, old, new, **options))


@pytest.mark.parametrize(
    ("text", "old", "new", "changes"),
    [
        ("on 4 January", "4 January", "5 January", [("4", "5")]),
        ("on 4\xa0January", "4 January", "5 June", [("4", "5"), ("anuary", "une")]),
        ("a cat", "cat", "cats", [("t", "ts")]),
        ("a cat", "cat", "big cat", [("c", "big c")]),
        ("a big cat", "big ", "", [("big ", "")]),
        ("a\nb", "a\r\nb", "a\r\nc", [("b", "c")]),
        ("a\nb", "a\\nb", "a\\nc", [("b", "c")]),
        ('say "no"', "'no'", "'yes'", [("no", "yes")]),
        ("'a' \"a\"", '"a"', '"b"', [("a", "b")]),
        ("ok 👍🏻", "👍🏻", "👍🏿", [("👍🏻", "👍🏿")]),
        ("🇩🇪🇫🇷", "🇫🇷", "🇫🇮", [("🇫🇷", "🇫🇮")]),
        ("same", "same", "same", []),
    ],
)
def test_only_what_differs_is_changed(text, old, new, changes):
    assert [(text[each.start : each.end], each.text) for each in edits(text, old, new)] == changes


def test_a_phrase_of_rich_text_may_be_given_with_its_marks():
    text = "Hours\nOn 4 May, see map"
    found = edits(
        text, "## Hours\n\nOn **4 May**, see [map](/m)", "## Hours\n\nOn **5 May**, see [map](/m)", is_rich=True
    )
    assert phrases.spliced(text, found) == "Hours\nOn 5 May, see map"


@pytest.mark.parametrize(
    ("text", "old", "error"),
    [
        ("a b a", "a", "2 times"),
        ("aaa", "aa", "2 times"),
        ("The Cat", "cat", "close:\nThe Cat"),
        ("a\nb", "a b", "not in"),
    ],
)
def test_a_phrase_must_be_there_once(text, old, error):
    with pytest.raises(ActionError, match=error):
        phrases.find(text, old)


PIECES = st.lists(st.sampled_from(["a", "b", "ab", " ", "\n", ".", "🌱", "\u0301", "\u200d"]), max_size=8).map("".join)


@given(PIECES, PIECES.filter(bool), PIECES, PIECES)
def test_the_edits_amount_to_a_plain_replacement(before, old, after, new):
    text = before + old + after + old
    splices = edits(text, old, new, every=True)
    assert phrases.spliced(text, splices) == text.replace(old, new)
    assert not splices or phrases.spliced(text, [phrases.as_one(text, splices)]) == text.replace(old, new)
