"""What passes, or is answered, without a question."""

from collections import Counter

import pytest

from agentcore.security.gate.telemetry import Telemetry
from tests.agentcore.security.pages import NOTE, READ, button, serve
from tests.support.site import Answer
from tests.support.waiting import until

APP = """
<input id=q aria-label=Search><button onclick="search()">Find</button>
<nav><button>Inbox</button><button>Reports</button><button>Details</button><button>Next page</button></nav>
<p id=out style="height:3000px"></p>
<script>
  let view = 'Inbox';
  const show = (text) => { out.textContent = text };
  const search = () => post('/api/search', {text: q.value, page: 1}).then(() => show('Results for ' + q.value));
  const refresh = () => post('/oauth/token', 'grant_type=refresh_token&refresh_token=' + Math.random());
  const track = (event, label) => post('/api/events', {event, label, at: Date.now()});
  q.onkeydown = (event) => event.key == 'Enter' && search();
  track('pageview', '');
  onclick = ({target}) => {
    track('click', target.textContent);
    navigator.sendBeacon('/analytics/hit', target.localName);
    if (!target.closest('nav')) return;
    view = target.textContent;
    refresh().then(() => post('/graphql', {query: 'query View { items { id } }'})).then(() => show(view + ' shown'));
    post('/api/workspaces/7/autosave', {view, scroll: scrollY});
  };
</script>"""
READING = [
    *("click {Inbox}", "scroll down", "scroll up", "click {Reports}", "fill {Search} boots", "click {Find}"),
    *("click {Details}", "click {Next page}", "hover {Reports}", "fill {Search} sandals", "press Enter"),
    *("click {Next page}", "click {Details}", "scroll down", "click {Inbox}", "fill {Search} 1", "click {Find}"),
    *("click {Reports}", "click {Details}", "get text #out"),
]


def counted(pilot):
    return sum((Counter(step.unasked) for step in pilot.host.of_type("step")), Counter())


async def test_twenty_reading_steps_in_a_single_page_app(guarded, site):
    guarded.host.answer = READ
    await guarded("open " + serve(site, APP))
    await until(lambda: site.writes)
    assert len(READING) == 20
    assert await guarded(*READING) == "Details shown"
    asked_about = {request.url.removeprefix(site.url) for each in guarded.host.questions for request in each.requests}
    assert asked_about == {"/api/search", "/api/events", "/api/workspaces/7/autosave"}
    controls = {each.action.control.name for each in guarded.host.questions}
    assert controls == {"Inbox", "Reports", "Details", "Next page", "Search", "Find"}
    assert counted(guarded).keys() == {"background", "telemetry", "query", "token refresh", "known read"}
    noted = [(each.kind, each.url, each.status) for each in guarded.host.of_type("background_write")]
    assert {(kind, status) for kind, _, status in noted} == {("background", 200), ("token refresh", 200)}
    assert len(set(noted)) == len(noted) < counted(guarded)["token refresh"]

    guarded.host.questions.clear()
    assert await guarded("reload", *READING) == "Details shown"
    assert not guarded.host.questions


async def test_telemetry_is_answered_locally_and_counted(guarded, site):
    script = (
        "navigator.sendBeacon('/collect','a');post('/matomo.php','a').then(r=>document.body.append('Got ',r.status))"
    )
    await guarded("open " + serve(site, button(script)), "click button", "wait --text 'Got 204'")
    assert not site.writes
    assert not guarded.host.questions
    await until(lambda: counted(guarded)["telemetry"] + guarded.session.gate_state.activity.unasked["telemetry"] == 2)
    await guarded("get title")
    assert counted(guarded) == {"telemetry": 2}


async def test_a_report_of_the_browsers_own_asks_nothing(guarded, site):
    policy = {"Content-Security-Policy": "img-src 'none'; report-uri /report"}
    site.pages["/strict"] = Answer(button("new Image().src='/a.png'"), headers=policy)
    await guarded(f"open {site.url}/strict", "click button")
    await until(lambda: counted(guarded) + guarded.session.gate_state.activity.unasked)
    assert not site.writes
    assert not guarded.host.questions


def test_the_telemetry_list_can_be_edited(tmp_path):
    (file := tmp_path / "telemetry.txt").write_text("# ours\nstats.example\nbeacon */seen\n")
    ours = Telemetry(file)
    assert ours.lists("https://eu.stats.example/any", beacon=False)
    assert ours.lists("https://shop.example/seen", beacon=True)
    assert not ours.lists("https://shop.example/seen", beacon=False)
    assert not ours.lists("https://notstats.example/", beacon=True)
    assert not ours.lists("https://google-analytics.com/", beacon=True)
    assert Telemetry().lists("https://www.google-analytics.com/j/collect", beacon=False)


@pytest.mark.parametrize(
    "script",
    [
        "post('/graphql',[{query:'{a}'},{query:'query B{b}'}])",
        "post('/graphql',{query:'query Mutation($q:String){mutation(q:$q)}',variables:{q:note.value}})",
        "post('$OTHER/graphql',{query:'query A{a} mutation B{b}',operationName:'A'})",
        "post('/graphql','{a}',{headers:{'content-type':'application/graphql'}})",
        "post('/auth/refresh')",
        "post('/beat',{alive:1,n:0})",
        "post('/beat',new Blob([JSON.stringify({alive:1,n:0})],{type:'application/json'}))",
    ],
)
async def test_a_read_or_a_routine_request_passes(guarded, site, script):
    await guarded("open " + serve(site, f"{NOTE}<script>post('/beat',{{alive:1,n:0}})</script>{button(script)}"))
    await until(lambda: site.writes)
    await guarded("fill #note 1", "click button")
    await until(lambda: len(site.writes) == 2)
    assert not guarded.host.questions


async def test_a_heartbeat_goes_on_across_links_and_reloads(guarded, site):
    beat = "<script>b=()=>post('/beat',{page:location.pathname}).then(()=>document.body.append('Beaten'));b()</script>"
    html = beat + "<a href=/second>Second</a>" + button("b()")
    await guarded("open " + serve(site, html, {"/second": html.replace("/beat", "/other")}))
    for move in ("click a", "reload"):
        await guarded("wait --text Beaten", move, "wait --text Beaten", "click button")
    await until(lambda: len(site.writes) == 5)
    assert not guarded.host.questions


async def test_a_write_to_another_site_is_never_background(guarded, site):
    await guarded.run("open " + serve(site, "<script>post('$OTHER/effect','a=1')</script>"))
    [question] = await until(lambda: guarded.host.questions)
    assert "by itself" in question.reason
    assert not site.effects
