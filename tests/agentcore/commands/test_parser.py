import contextlib
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.commands.grammar import USAGE
from agentcore.commands.parser import MAX_COMMAND_CHARACTERS, parse, wants_json
from agentcore.errors import NotUnderstood

VOCABULARY = sorted(
    {word for usage in USAGE.values() for word in usage.translate(str.maketrans("|[],", "    ")).split()}
)
ODD = ["", "'", '"', "\\", "#", ">", "-1", "0", "9" * 5000, "²", "nan", "--json", "--proxy", "http://[", "[" * 5000]


@given(st.text())
def test_any_text_is_parsed_or_refused(line):
    with contextlib.suppress(NotUnderstood):
        parse(line)


@given(st.sampled_from(list(USAGE)), st.lists(st.sampled_from(VOCABULARY + ODD), max_size=5))
def test_wrong_arguments_get_the_usage_of_their_command(name, words):
    try:
        action, refusal = parse(shlex.join([name, *words])).action, ""
    except NotUnderstood as error:
        action, refusal = None, str(error)
    assert action or refusal.endswith(f"Usage: {USAGE[name]}")


@given(st.text(), st.sampled_from(["", "agent-browser ", "--json ", "# a note\n"]))
def test_quoted_text_arrives_as_it_is(text, prefix):
    assert parse(f"{prefix}fill '#a > b' {shlex.quote(text)}").action.text == text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clik #a", "Did you mean: click T"),
        ("Snapshot", "Did you mean: snapshot"),
        ("zzzzzz", "Try: open, back"),
        ("fill #a", "Usage: fill T TEXT"),
        ("scroll sideways", "Usage: scroll up|down"),
        ("set viewport 1 1", "Usage: set viewport W H"),
        ("snapshot -d", "-d needs a value"),
        ("eval -b ***", "Base64"),
        ("network route /a --body {", "Usage: network route"),
        ("network route /a --body " + "[" * 5000, "Usage: network route"),
        ("open 'a", "No closing quotation"),
        ("snapshot > out.txt", "not a shell"),
        ("snapshot | head", "not a shell"),
        ("back && back", "not a shell"),
        ("back; back", "not a shell"),
        ("--session a open b", "the sandbox is the session"),
        ("agent-browser --profile=a open b", "the sandbox is the session"),
        ("--proxy ftp://a open b", "--proxy must be"),
        ("  ", "empty"),
        ("fill a " + "b" * MAX_COMMAND_CHARACTERS, "the limit is 100000"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_say_what_to_do(line, message):
    with pytest.raises(NotUnderstood) as refusal:
        parse(line)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("line", "source"),
    [("eval a > b && c; d | e", "a > b && c; d | e"), ("eval 'a + 1'", "a + 1"), ("eval 'a' + 'b'", "'a' + 'b'")],
)
def test_a_script_needs_no_quotes(line, source):
    assert parse(line).action.source == source


def test_comments_and_leading_flags():
    assert parse("# nothing").action is None
    assert parse("agent-browser --proxy localhost:3128 --json back").proxy == "http://localhost:3128"
    assert wants_json("agent-browser --json back")
    assert wants_json("get title --json")
    assert not wants_json("fill a --json")
