import base64
import html
import io
import json
import string
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agentcore.security.secrets import Secret, Vault
from tests.agentcore.security.pages import button, serve
from tests.support.pilot import act

VALUE, PLACEHOLDER = "plum&Orbit-7731/xy", "{{secret:pass}}"
FIELD = "<input id=pw name=pw type=password aria-label=Word>"
SPELLINGS = [
    *(str, str.upper, quote, quote_plus, html.escape, " ".join),
    lambda value: quote(quote(value, safe="")),
    lambda value: json.dumps(value)[1:-1],
    lambda value: value[::-1],
    lambda value: value.encode().hex(),
    lambda value: base64.b64encode(value.encode()).decode(),
    lambda value: value[:7] + "…",
    lambda value: value[:7] + "...",
]
VALUES = st.text(string.ascii_letters + string.digits + string.punctuation + "éж密", min_size=8, max_size=30)


def redact(value, text):
    vault = Vault()
    vault.replace([Secret("pass", value, [])])
    return vault.redact(text)


@given(VALUES, st.sampled_from(SPELLINGS))
def test_a_secret_is_redacted_however_it_is_spelt(value, spell):
    redacted = redact(value, f"→ {spell(value)} ←")
    assert PLACEHOLDER in redacted
    assert len(redacted.replace(PLACEHOLDER, "")) <= len("→ ... ←")
    assert redact(value, redacted) == redacted


@given(VALUES, st.binary(max_size=5), st.binary(max_size=5))
def test_a_secret_is_redacted_inside_longer_base64(value, before, after):
    assert PLACEHOLDER in redact(value, base64.b64encode(before + value.encode() + after).decode())


@given(st.text())
def test_other_text_is_left_alone(text):
    assert redact(VALUE, text) == text


def test_a_long_beginning_is_redacted_unless_it_is_a_word():
    assert redact(VALUE, f"Hello {VALUE[:14]}!") == f"Hello {PLACEHOLDER}!"
    assert redact("administrator-99", "Ask an administrator.") == "Ask an administrator."


@pytest.fixture
def keeper(guarded):
    guarded.host.stored_secrets = [Secret("pass", VALUE, ["127.0.0.1"])]
    guarded.host.answer = "approved"
    return guarded


async def test_a_secret_goes_only_into_a_frame_of_its_own_site(keeper, site):
    reports = FIELD.replace("<input", "<input oninput=\"fetch('/effect')\"")
    site.page(reports, "/field")
    for url in (f"{site.other_url}/field", serve(site, "<iframe src=$OTHER/field></iframe>")):
        await keeper(f"open {url}")
        assert "is for 127.0.0.1" in await keeper.fails(f"fill {{Word}} {PLACEHOLDER}", 3)
    assert not site.effects
    serve(site, "<iframe src=$SITE/field></iframe>")
    await keeper(f"open {site.other_url}/page", f"fill {{Word}} {PLACEHOLDER}")
    assert site.effects


async def test_an_echoed_secret_stays_out_of_everything_that_is_kept(keeper, site):
    echo = (
        "v=pw.value;document.title=v;localStorage.setItem('last',v);document.cookie='c='+btoa(v);console.error(v);"
        "out.innerText=[v,btoa(v),encodeURIComponent(v),v.slice(0,13),v.slice(0,8)+'...'].join('\\n');"
        "this.textContent='x'.repeat(90)+v;history.pushState(0,'','?p='+encodeURIComponent(v));"
        "post('/effect?p='+encodeURIComponent(v),{word:v,basic:btoa('ann:'+v)})"
    )
    await keeper("open " + serve(site, f"{FIELD}{button(echo)}<p id=out>"))
    typing = act("type_text", ref="Word", text=PLACEHOLDER)
    reads = act("network_log"), act("debug_dump"), act("get_tabs")
    await keeper.task("Sign in.", typing, act("click", ref="Next"), *reads, act("done", output="."))
    commands = ("snapshot", "get html body", "get url", "get title", "network requests", "cookies", "storage local")
    outputs = [await keeper(each) for each in (*commands, "eval pw.value", "hover button", "state save state.json")]
    host = keeper.host
    kept = "\n".join(
        [
            *outputs,
            (keeper.workspace.folder / "state.json").read_text(),
            *(prompt.system + prompt.user for prompt in host.prompts),
            *(each.model_dump_json() for each in [*host.events, *host.questions]),
        ]
    )
    assert json.loads(site.effects[0].body)["word"] == VALUE
    assert PLACEHOLDER in host.prompts[-1].user
    for trace in ("plum", "Orbit", base64.b64encode(VALUE.encode()).decode()[:12]):
        assert [line for line in kept.splitlines() if trace in line] == []


@pytest.mark.parametrize("echo", ["pw.value", "btoa(pw.value)", "pw.value.slice(0,13)"])
async def test_stored_pictures_cover_an_echoed_secret(keeper, site, echo):
    page = f"""<form method=post action=/after oninput="out.textContent={echo}">{FIELD}<button>Next</button></form>
      <p id=out style="color:#f00;font:bold 60px sans-serif">Red</p>"""

    def shows_red(picture):
        with Image.open(io.BytesIO(picture)) as image:
            return any(r > 200 and g < 60 for _, (r, g, _) in image.convert("RGB").getcolors(2**24))

    await keeper("open " + serve(site, page), "screenshot before.png")
    assert shows_red((keeper.workspace.folder / "before.png").read_bytes())
    await keeper.task("Type.", act("type_text", ref="Word", text=PLACEHOLDER), act("done", output="."))
    await keeper("screenshot after.png")
    await keeper.fails("pdf page.pdf", 3)
    await keeper("click button")
    assert keeper.host.questions[0].action.picture
    typed = next(step for step in keeper.host.of_type("step") if step.source == "agent")
    since_typing = keeper.host.pictures[int(typed.picture) :]
    assert not any(map(shows_red, [*since_typing, (keeper.workspace.folder / "after.png").read_bytes()]))


async def test_a_typed_secret_cannot_be_copied_probed_or_sent_elsewhere(keeper, site):
    keeper.host.answer = "denied"
    form = "<form action=$OTHER/effect><input id=q name=q aria-label=Query></form>"
    await keeper("open " + serve(site, form), f"fill #q {PLACEHOLDER}", "press Control+a")
    for command in ("press Control+c", "eval \"q.value.startsWith('p')\"", "press Enter"):
        await keeper.fails(command, 3)
    assert 'the secret "pass"' in keeper.host.questions[-1].reason
    assert not site.effects
