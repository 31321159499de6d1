import json
import shlex

import pytest

from agentcore.browser.input.pasting import Clip, clip_of
from agentcore.security.secrets import Secret
from tests.support.pilot import act

DONE = act("done", output="Done.")
LONG = "".join(f"Dock {number}: sign when you {'recieve' if number == 400 else 'take'} it.\n" for number in range(450))

# As a code editor does, it keeps the text and the selection itself, and draws three lines.
CODE_EDITOR = """<div id=code tabindex=0 role=textbox aria-label=Source style="white-space: pre"></div><script>
let source = Array.from({ length: 200 }, (_, n) => `limit_${n} = ${n}`).join("\\n"), anchor = 0, head = 0;
const ends = () => [Math.min(anchor, head), Math.max(anchor, head)];
const draw = () => (code.textContent = source.slice(head).split("\\n", 3).join("\\n") || " ");
const put = (text) => {
  source = source.slice(0, ends()[0]) + text + source.slice(ends()[1]);
  anchor = head = ends()[0] + text.length;
  draw();
};
code.editContext = new EditContext();
code.editContext.ontextupdate = ({ text }) => put(text);
code.oncopy = (event) => (event.preventDefault(), event.clipboardData.setData("text/plain", source.slice(...ends())));
code.onpaste = (event) => (event.preventDefault(), put(event.clipboardData.getData("text/plain")));
code.onkeydown = (event) => {
  const collapses = anchor !== head && !event.shiftKey;
  const to = {
    Home: 0, End: source.length, ArrowDown: source.indexOf("\\n", head) + 1 || source.length,
    ArrowUp: source.lastIndexOf("\\n", head - 2) + 1,
    ArrowLeft: collapses ? ends()[0] : head - 1, ArrowRight: collapses ? ends()[1] : head + 1,
  }[event.key];
  if (event.key === "a" && event.ctrlKey) [anchor, head] = [0, source.length];
  else if (to === undefined) return;
  else [anchor, head] = [event.shiftKey ? anchor : to, to];
  event.preventDefault();
  draw();
};
draw();
</script>"""


def replace(target, old, new, *flags):
    return shlex.join(["replace", target, old, new, *flags])


def results(pilot):
    return [step.result for step in pilot.host.of_type("step") if step.source == "agent"]


async def test_a_typo_in_a_long_field_is_found_and_mended(pilot, show):
    page = await show(
        f"<textarea id=t aria-label=Runbook>{LONG}</textarea><input type=password aria-label=Key value=x1>"
    )
    assert f"… [{len(LONG)} characters; read_field or get value reads all]" in page
    await pilot("wait --text 'you recieve it'")
    await pilot.task(
        "Mend it.",
        act("snapshot", search="RECIEVE"),
        act("replace_text", ref="Runbook", old="recieve", new="receive"),
        act("read_field", ref="Runbook", search="dock 400"),
        act("read_field", ref="Runbook", part=2),
        act("read_field", ref="Key"),
        DONE,
    )
    found, mended, around, second, password = results(pilot)[:5]
    assert "Dock 400: sign when you recieve it." in found
    assert len(found) < 400
    assert "Dock 400: sign when you receive it." in mended
    assert "Dock 400: sign when you receive it." in around
    assert second.startswith("Part 2 of 2:\nDock ")
    assert password.endswith("••••••••")
    assert await pilot("eval t.value") == LONG.replace("recieve", "receive")


async def test_replace_in_fields(pilot, said, show):
    await show("""<textarea id=t oninput="say(event.isTrusted)">🌱 a\xa0cat\r\nand a cat</textarea>
        <input id=mail type=email value=ann@old.example><input id=short maxlength=4 value=abcd>
        <input id=fixed readonly value=a><input id=key type=password value=abc>
        <input id=kept value=a oninput="setTimeout(() => (value = 'a'), 50)">""")
    assert "2 times" in await pilot.fails("replace #t 'a cat' 'a dog'")
    assert "not in the field" in await pilot.fails("replace #t bird dog")
    assert await said("replace #t 'a cat' 'a cat cat' --all") == ["true", "true"]
    assert await pilot(replace("#t", "\r\nand", ""), "get value #t") == "🌱 a\xa0cat cat a cat cat"
    assert await pilot("replace #mail old new", "get value #mail") == "ann@new.example"
    assert await pilot("replace #short bc XY", "get value #short") == "aXYd"
    for target, error in [("short", "takes 4"), ("fixed", "read-only"), ("key", "as a whole"), ("kept", "as it was")]:
        assert error in await pilot.fails(f"replace #{target} a bb")


RICH = [
    ("on <b>4</b> <i>May</i>.", "4 May", "12 June", "on <b>12</b> <i>June</i>."),
    ("<b>Jan</b>uary sale", "January", "March", "<b>March</b> sale"),
    ('see <a href="/x">it</a> now', "it", "the map", 'see <a href="/x">the map</a> now'),
    ("a&nbsp;big&nbsp;cat", "big", "very old", "a&nbsp;very old&nbsp;cat"),
    ("a <b>big</b>&nbsp;cat", "big", "", "a &nbsp;cat"),
    ("one\n   two <em>x</em>", "one two", "one 🌱", "one\n   🌱 <em>x</em>"),
    ("<p>end</p><p>start</p>", "end\n\nstart", "stop\n\ngo", "<p>stop</p><p>go</p>"),
]


async def test_replace_in_rich_text_keeps_the_rest(pilot, show):
    editors = "".join(f"<div id=e{at} contenteditable>{html}</div>" for at, (html, *_) in enumerate(RICH))
    await show(f"""{editors}<div id=pre contenteditable style="white-space: pre-wrap">see <a href="/x">it</a>.</div>
        <iframe srcdoc="<h1>Due 4 May</h1><script>document.designMode = 'on'</script>"></iframe>""")
    for at, (_, old, new, html) in enumerate(RICH):
        assert await pilot(replace(f"#e{at}", old, new), f"get html #e{at}") == html
    assert await pilot("replace #pre it 'the map'", "get value #pre") == "see [the map](/x)."
    assert await pilot("replace iframe 4 5", "get value iframe") == "# Due 5 May"


async def test_rich_text_is_read_and_added_to_with_its_structure(pilot, show):
    page = await show("""<div id=e contenteditable aria-label=Body><h2>Open</h2>
        <p>On <span style="font-weight: 700">4 May </span>at <a href=/map><em>the</em> quay</a>.</p>
        <ol start=3><li><p>Tea</p><ul><li>Green</li></ul></li><li><s>Cake</s><br>Pie</li></ol>
        <blockquote>Come <code>soon</code></blockquote><table><tr><td>a<td>b</table></div>""")
    start = "## Open\n\nOn **4 May** at [*the* quay](/map).\n\n"
    rest = "3. Tea\n   - Green\n4. ~~Cake~~\n   Pie\n\n> Come `soon`\n\n| a | b |"
    assert f"value={json.dumps(start + rest)}" in page
    await pilot.task(
        "Add.",
        act("place_caret", ref="Body", phrase="quay."),
        act("paste", ref="Body", text="### Travel\n- Bus\n- **Train**", format="markdown"),
        act("place_caret", ref="Body", phrase="Open", where="select"),
        act("keyboard_type", text="Shut"),
        DONE,
    )
    added = "### Travel\n\n- Bus\n- **Train**\n\n"
    assert await pilot("get value #e") == start.replace("Open", "Shut") + added + rest
    assert "formatting is gone" in await pilot("fill #e Plain")


async def test_keys_and_pastes_go_to_the_caret(pilot, said, show):
    await show("""<input id=a value=ad><textarea id=b>one</textarea><button id=go onclick="say('pressed')">Go</button>
        <input id=c onpaste="return false"><div id=own contenteditable
          onpaste="say(event.clipboardData.getData('text/html')); append('x'); return false"></div>""")
    await pilot("paste #a e", "press Home ArrowRight", "paste #a b", "keyboard type 'c\tX\nY'")
    assert [await pilot(f"get value #{name}") for name in "ab"] == ["abcde", "X\nYone"]
    assert (
        await pilot("press Control+a Delete", "paste #b '<p>a &amp; b</p><p>c</p>' --html", "get value #b")
        == "a & b\nc"
    )
    assert "did not take the paste" in await pilot.fails("paste #c x")
    await pilot("focus #go")
    assert "a space would press it" in await pilot.fails("keyboard type 'a b'")
    assert await said("paste #own '*a*' --markdown") == ["<em>a</em>"]


@pytest.mark.parametrize(
    ("source", "form", "clip"),
    [
        ("<b>a</b>\r\n", "text", Clip("<b>a</b>\n")),
        (" **a** b", "markdown", Clip(" **a** b", "<strong>a</strong> b", lead=" ")),
        ("# a\n- b", "markdown", Clip("# a\n- b", "<h1>a</h1><ul><li>b</li></ul>")),
        ("\na", "markdown", Clip("\na", "<p>a</p>")),
        ("<p onclick=x()>a<img src=/x><script>b</script></p>", "html", Clip("a", "<p>a</p>")),
    ],
)
def test_what_a_paste_carries(source, form, clip):
    assert clip_of(source, form) == clip


async def test_a_code_editor_is_worked_beyond_the_lines_in_view(pilot, show):
    assert "limit_150" not in await show(CODE_EDITOR)
    await pilot.task(
        "Edit.",
        act("snapshot", search="limit_150"),
        act("replace_text", ref="Source", old="limit_150 = 150", new="limit_150 = (1"),
        act("place_caret", ref="Source", phrase="limit_20 = 20"),
        act("keyboard_type", text=" # low"),
        DONE,
    )
    assert "limit_150 = 150" in results(pilot)[0]
    whole = "\n".join(f"limit_{number} = {number}" for number in range(200))
    assert await pilot("get value #code") == whole.replace("= 150", "= (1").replace("= 20\n", "= 20 # low\n")
    assert await pilot("fill #code 'a\n b'", "type #code c", "eval source") == "a\n bc"


async def test_a_card_shows_the_whole_text_before_and_after(guarded, site):
    guarded.host.answer = "approved"
    page = f"""{CODE_EDITOR}<div id=e contenteditable aria-label=Body><h2>Open</h2><p>On <b>4 May</b></p></div>
        <button onclick="fetch('/save', {{method: 'POST', body: e.innerHTML + source}})">Save</button>
        <form method=post><input id=t name=t aria-label=Title value="Old lamp" oninput="form.submit()"></form>"""
    await guarded(f"open {site.page(page)}", "replace #e 4 5", "replace #code '= 150' '= 7'", "press Tab Tab Enter")
    source, body = sorted(guarded.host.questions[0].changes, key=lambda change: change.label, reverse=True)
    assert (body.before, body.after) == ("## Open\n\nOn **4 May**", "## Open\n\nOn **5 May**")
    assert source.before.count("\n") == 199
    assert source.after == source.before.replace("= 150", "= 7")
    await guarded("replace #t Old New")
    assert [(each.before, each.after) for each in guarded.host.questions[1].changes] == [("Old lamp", "New lamp")]


async def test_secrets_stay_whole_and_on_their_site(pilot, show):
    pilot.host.stored_secrets += [
        Secret("key", "plum-Orbit-7731", ["127.0.0.1"]),
        Secret("far", "x-9981", ["a.example"]),
    ]
    await show("<textarea id=t>token = none</textarea><input id=p type=password>")
    assert await pilot("replace #t none {{secret:key}}", "get value #t") == "token = {{secret:key}}"
    assert await pilot("eval t.value.length") == "23"
    assert "not in the field" in await pilot.fails("replace #t Orbit ' '")
    assert "Orbit" not in await pilot("replace #t token pin")
    for command in ("replace #t pin {{secret:far}}", "paste #t {{secret:far}}", "keyboard type {{secret:far}}"):
        assert "is for a.example" in await pilot.fails(command, 3)
    await pilot("focus #p", "keyboard type 'quince-Tide\t'", "paste #p pear-Drop")
    logged = "".join(event.model_dump_json() for event in pilot.host.events)
    assert not [word for word in ("plum-Orbit", "quince", "pear-Drop") if word in logged]
