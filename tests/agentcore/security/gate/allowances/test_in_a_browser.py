"""An allowance against what real pages send."""

from dataclasses import replace

import pytest

from tests.agentcore.security.pages import button, messages, serve, verdict
from tests.support.allowances import held
from tests.support.site import redirect
from tests.support.waiting import until

FORM = "<form method=post action=/effect><input type=hidden name=sku value=4>{}<button>Confirm order</button></form>"


@pytest.fixture
def allow(guarded, site):
    def allow(**changes):
        guarded.host.lines = [held(**{"url": f"{site.url}/effect", "fields": {"n": {"max": 5}}} | changes)]

    return allow


async def test_a_card_drafts_its_line_and_then_names_the_limit(guarded, site, allow):
    form = FORM.format("<label>Quantity <input name=n></label><label>Price <input name=p value=40></label>")
    opening = "open " + serve(site, form)
    await guarded(opening, "fill {Quantity} 4")
    await guarded.fails("click button", 3)
    [draft] = guarded.host.questions[0].drafts
    shown = [(each.label, each.value, each.changed) for each in draft.fields]
    assert shown == [("sku", "4", False), ("Quantity", "4", True), ("Price", "40", False)]

    allow(fields={"n": {"max": 5}, "sku": {"unchanged": True}, "p": {"unchanged": True}})
    await guarded("click button", opening, "fill {Quantity} 4", "fill {Price} 1")
    await guarded.fails("click button", 3)
    card = guarded.host.questions[1]
    assert (card.outside.code, card.outside.label, card.rule) == ("value", "Price", None)
    assert "Price must be as the page has it" in card.reason
    await guarded(f"open {site.url}/other", "back")  # which restores the values
    await guarded.fails("click button", 3)
    assert guarded.host.questions[2].outside.label == "Price"
    assert [each.body for each in site.writes] == [b"sku=4&n=4&p=40"]
    assert guarded.host.of_type("write")[0].released_by == "the allowance “Restock”, granted by Ann"


async def test_calls_that_go_together_are_all_within_it_or_none_goes(guarded, site, allow):
    allow()
    guarded.host.classifier = lambda prompt: verdict("read")
    pairs = button("post('/effect',{n:1});post('/effect',{n:9})", "Mixed")
    await guarded("open " + serve(site, pairs + button("post('/effect',{n:1});post('/effect',{n:2})", "Two")))
    await guarded.fails("click {Mixed}", 3)
    await guarded("click {Two}")
    await guarded.fails("click {Two}", 3)
    assert [(len(each.requests), each.outside.code) for each in guarded.host.questions] == [(2, "value"), (2, "count")]
    assert len(site.writes) == guarded.host.lines[0].count == 2


async def test_a_redirect_that_posts_again_is_a_write_of_its_own(guarded, site, allow):
    allow(max_count=1)
    page = button("post('/effect',{n:1}).catch(()=>post('/effect',{n:2}))")
    await guarded("open " + serve(site, page, {"/effect": redirect("/effect", 307)}))
    await guarded.run("click button")
    await until(lambda: guarded.host.questions)
    assert guarded.host.questions[0].outside.code == "count"
    assert len(site.writes) == 1


async def test_socket_messages_spend_it_and_a_lost_race_asks(guarded, site, allow):
    url = site.url.replace("http", "ws") + "/socket"
    allow(method="WEBSOCKET", url=url)
    page = f"<script>s=new WebSocket('{url}')</script>" + button("s.send(JSON.stringify({n:1}))")
    await guarded("open " + serve(site, page), "click button")
    await until(lambda: messages(site))
    host, record = guarded.host, guarded.host.record_charged

    async def after_another_session(writes):
        host.lines = [replace(host.lines[0], count=3)]
        await record(writes)

    host.record_charged = after_another_session
    await guarded.fails("click button", 3)
    assert (host.questions[0].outside.used, messages(site)) == (3, ['{"n":1}'])
