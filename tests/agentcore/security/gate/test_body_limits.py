"""A body over the limit is refused, and one within it goes as the page made it."""

import pytest

from agentcore.browser.chromium import bodies
from tests.agentcore.security.pages import button, serve

LIMIT = 2**20
OVER = LIMIT + 2
REFUSAL = "bytes, which is over the limit of 1 MB. It was not sent."
SEND = """<script>
const send = (body) => fetch('/effect', {method: 'POST', body});
const xhr = (body) => { const it = new XMLHttpRequest(); it.open('POST', '/effect'); it.send(body) };
const formOf = (value) => { const it = new FormData(); it.set('a', value); return it };
const worker = new Worker('/worker.js');
worker.onmessage = () => document.body.append('Ready');
</script>"""
WORKER = """
onmessage = ({data}) => fetch('/effect', {method: 'POST', body: new Uint8Array(data)});
const limited = setInterval(() => String(fetch).includes('fetch') || (postMessage(1), clearInterval(limited)), 10);
"""


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(bodies, "LARGEST_BODY", LIMIT)


async def test_a_body_over_the_limit_is_refused_before_devtools_gets_it(guarded, site, monkeypatch):
    scripts = [
        f"send(new Blob([new Uint8Array({OVER})]))",
        f"send('é'.repeat({OVER // 2}))",
        f"send(new URLSearchParams({{a: 'x'.repeat({OVER - 2})}}))",
        f"send(formOf(new Blob([new Uint8Array({OVER})])))",
        f"fetch(new Request('/effect', {{method: 'PUT', body: new ArrayBuffer({OVER})}}))",
        f"xhr(new Uint16Array({OVER // 2}))",
        f"worker.postMessage({OVER})",
    ]
    seen, refusal_of = [], bodies.refusal_of
    monkeypatch.setattr(bodies, "refusal_of", lambda body: seen.append(len(body)) or refusal_of(body))
    html = "<meta charset=utf-8>" + SEND + "".join(button(each, f"Send {at}") for at, each in enumerate(scripts))
    await guarded("open " + serve(site, html, {"/worker.js": WORKER}), "wait --text Ready")
    for at, script in enumerate(scripts):
        assert f"{OVER:,} {REFUSAL}" in await guarded.fails(f"click {{Send {at}}}", 3), script
    assert (site.writes, guarded.host.questions, max(seen) < 100) == ([], [], True)


async def test_the_gate_refuses_a_body_that_the_page_script_does_not_see(guarded, site):
    form = "<form method=post action=/effect><input type=hidden name=a>"
    await guarded("open " + serve(site, form + button(f"form.a.value = 'x'.repeat({OVER - 2})")))
    assert f"{OVER:,} {REFUSAL}" in await guarded.fails("click button", 3)
    assert (site.writes, guarded.host.questions) == ([], [])


async def test_a_body_at_the_limit_and_a_forms_larger_file_go_unchanged(guarded, site):
    guarded.host.answer, content = "approved", b"line\n" * LIMIT
    guarded.workspace.write("a.txt", content)
    html = SEND + "<form><input type=file name=f></form>"
    html += button(f"send(new Uint8Array({LIMIT}))", "Raw") + button("send(new FormData(document.forms[0]))", "Form")
    await guarded("open " + serve(site, html), "click {Raw}", "upload input a.txt", "click {Form}")
    raw, form = site.effects
    assert (raw.body == bytes(LIMIT), content in form.body) == (True, True)
    subclass = "new (class extends Request {})('/a') instanceof Request && new Request('/a').constructor === Request"
    assert await guarded(f'eval "{subclass}"') == "true"
