import pytest

from agentcore.live.requests import Key
from agentcore.live.viewer import Viewer
from agentcore.security.secrets import Secret, Vault
from tests.agentcore.security.pages import button, serve, shown
from tests.support.pilot import act
from tests.support.waiting import until


@pytest.mark.parametrize("word", ["admin", "Welcome", "password", "2024", "админ"])
@pytest.mark.parametrize("stored", [False, True])
def test_a_word_is_hidden_only_where_it_stands_as_a_password(word, stored):
    vault = Vault()
    if stored:
        vault.replace([Secret("pw", word, ["a.example"])])
    else:
        vault.note_typed_by_hand(word)
    for text in ("https://W.example/W/?tab=W", "Django W", "W took the controls", '{"user":"W"}'):
        assert vault.redact(text.replace("W", word)) == text.replace("W", word)
    for text in ("/in?user=a&pw=@", '{"newPassword": "@"}', "The password is @.", "user%5Bpass%5D=@&a=1"):
        assert "{{secret:" in vault.redact(text.replace("@", word))


def test_an_uncommon_stored_word_is_hidden_in_text_until_a_site_uses_it():
    vault = Vault()
    vault.replace([Secret("pw", "tangerine", ["a.example"])])
    assert vault.redact("Not tangerine: a.example/tangerine") == "Not {{secret:pw}}: a.example/tangerine"
    vault.in_plain_sight = lambda: ("", "Tangerine Bank")
    assert vault.redact("Tangerine Bank") == "Tangerine Bank"


async def test_a_word_typed_by_hand_stays_in_addresses_and_names_but_not_in_its_request(guarded, site):
    session, host, told = guarded.session, guarded.host, []
    host.answer = "approved"
    sends = "post('/effect?k=' + b.value, { user: a.value, k: b.value })"
    page = f"<input id=a aria-label=Name><input id=b type=password aria-label=Word>{button(sends, 'Enter')}"
    url = serve(site, f"<script>document.title = 'Shop admin'</script>{page}", path="/admin/")
    await guarded(f"open {url}", "fill #a admin", "focus #b")
    await session.live_view.hand_to("admin")
    for key in "admin":
        await session.live_view.takeover.send(Key(type="key", key=key))
    await session.live_view.hand_back()
    session.live_view.admit(Viewer("a", told.append, seeing=False))
    tab = await until(lambda: next((tab for each in told for tab in each.get("tabs", []) if tab["title"]), None))
    assert (tab["url"], tab["title"]) == (url, "Shop admin")
    step = host.of_type("step")[-1]
    assert (step.operator, step.summary, step.url) == ("admin", "admin took the controls", url)

    await guarded.task("Go on.", act("click", ref="Enter"), act("network_log"), act("done", output="."))
    hidden = "{{secret:typed-by-operator}}"
    assert site.effects[0].body == b'{"user":"admin","k":"admin"}'
    assert shown(host.questions[0].request.fields) == {"user": "admin", "k": hidden}
    assert host.questions[0].request.document == {"user": "admin", "k": hidden}
    kept = "".join([*(each.model_dump_json() for each in [*host.events, *host.questions]), host.prompts[-1].user])
    assert "k=admin" not in kept
    assert f"URL: {url}" in host.prompts[-1].user
    assert await guarded("eval b.value") == hidden
