import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.lib.json_input import read_object

keys = st.text().filter(str.isprintable)
plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
anything = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


@given(st.dictionaries(keys, anything, max_size=3))
def test_ordinary_json_is_unchanged(value):
    assert read_object(json.dumps(value)) == value


def test_half_a_character_in_a_key_is_replaced():
    assert read_object(rb'{"a": {"\ud800": 1}}') == {"a": {"\ufffd": 1}}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("1e999", "finite"),
        ("NaN", "finite"),
        ("1" * 5000, "digits"),
        ("[" * 101 + "]" * 101, "nested"),
        ("[" * 10**5, "nested"),
    ],
    ids=lambda each: each[:6],
)
def test_what_could_not_be_stored_is_refused(value, cause):
    with pytest.raises(ValueError, match=cause):
        read_object(f'{{"a": {value}}}')
