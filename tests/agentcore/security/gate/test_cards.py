import asyncio
import io
import time

import pytest
from PIL import Image

from agentcore import evidence
from agentcore.security.gate.masking import MASK, mask_card_numbers, names_a_secret
from tests.agentcore.security.pages import NOTE, button, changes_on, serve, shown
from tests.agentcore.security.ways import SOCKET
from tests.support.pilot import act

ORDER = """<form method=post action="/effect?cart=7"><label>City <input name=city value=Oslo></label>
<label>Note <input name=note></label><input type=hidden name=plan value="ring twice">
<input type=hidden name=saved value="4111 1111 1111 1111"><input type=hidden name=api_secret value=abcdef>
<button style="position:fixed;left:300px;top:200px;width:100px;height:40px">Next</button></form>"""


async def test_a_card_shows_the_browsers_facts_and_sets_the_claim_apart(guarded, site):
    await guarded("open " + serve(site, ORDER))
    steps = act("type_text", ref="Note", text="ring twice"), act("click", ref="Next"), act("done", output=".")
    await guarded.task("Order.", *steps)
    [question] = guarded.host.questions
    action, request = question.action, question.request

    fields = [(field.name, field.value, field.changed) for field in action.fields]
    assert fields == [("City", "Oslo", False), ("Note", "ring twice", True)]
    assert (action.summary, action.claim) == ('Click button "Next"', "Thinking about click.")
    assert action.claim not in question.reason
    assert (request.site, request.method) == (f"127.0.0.1:{site.server_port}", "POST")
    assert request.url == f"{site.url}/effect?cart=7"
    assert shown(request.fields) == {
        "cart": "7",
        "city": "Oslo",
        "note": "ring twice",
        "plan": "ring twice",
        "saved": "•••• 1111",
        "api_secret": MASK,
    }
    assert [field.name for field in request.fields if field.changed] == ["note"]
    with Image.open(io.BytesIO(guarded.host.pictures[int(action.picture)])) as picture:
        red, _, blue = picture.getpixel((350, 194))
    assert red - blue > 120, "the target is outlined in amber"
    assert await guarded("get value [name=note]") == "ring twice", "a denial keeps the form"


async def test_json_and_multipart_bodies_are_shown_as_fields(guarded, site):
    as_json = button("post('/effect',{order:{items:[{id:4}],gift:true,password:'hunter2'}})", "One")
    multipart = button("d=new FormData();d.set('title','Grüße');d.set('f',new File(['x'],'a.txt'));post('/effect',d)")
    await guarded("open " + serve(site, as_json + multipart))
    await guarded.fails("click {One}", 3)
    await guarded.fails("click {Next}", 3)
    first, second = (question.request for question in guarded.host.questions)
    assert shown(first.fields) == {"order.items[].id": "4", "order.gift": "true", "order.password": MASK}
    assert (shown(second.fields), second.unreadable) == ({"title": "Grüße", "f": "file: a.txt"}, True)


async def test_the_request_on_a_card_is_whole(guarded, site):
    script = "post('/effect',{a:Array(500).fill('x'),z:note.value})"
    await guarded("open " + serve(site, NOTE + button(script)), "fill #note hello")
    await guarded.fails("click button", 3)
    request = guarded.host.questions[0].request
    assert (request.fields[-1].value, len(request.fields), request.document["z"]) == ("hello", 501, "hello")


async def test_typed_passwords_and_card_numbers_are_masked(guarded, site):
    html = "<input id=a type=password aria-label=Word><input id=b autocomplete=cc-number aria-label=Card>"
    guarded.host.answer = "approved"
    await guarded("open " + serve(site, html + button("post('/effect?x='+a.value,{y:a.value,z:b.value})")))
    await guarded("fill #a open-sesame", "fill #b 4111111111111111", "click button")
    kept = "".join(each.model_dump_json() for each in [*guarded.host.questions, *guarded.host.events])
    assert b"4111111111111111" in site.effects[0].body
    assert "open-sesame" not in kept
    assert "4111111111111111" not in kept


def test_only_real_card_numbers_are_masked():
    assert mask_card_numbers("5555-5555-5555-4444, order 5555555555554445") == "•••• 4444, order 5555555555554445"


@pytest.mark.parametrize("typed", [True, False], ids=["typed", "filled in by the page"])
async def test_a_card_number_is_covered_in_the_cards_picture(guarded, site, typed):
    spaced = "value=value.replace(/(\\d{4})(?=\\d)/g,'$1 ')"
    field = f'<input autocomplete=cc-number name=n style="color:#f00;font:bold 40px serif" oninput="{spaced}">'
    field = field if typed else field.replace("name=n", "name=n value=4111111111111111")
    guarded.host.answer = "approved"
    await guarded("open " + serve(site, f"<form method=post action=/effect>{field}<button>Next</button></form>"))
    await guarded(*["fill input 4111111111111111"] * typed, "click button")
    with Image.open(io.BytesIO(guarded.host.pictures[int(guarded.host.questions[-1].action.picture)])) as picture:
        assert not any(red > 200 and green < 60 for _, (red, green, _) in picture.getcolors(1 << 24))


@pytest.mark.parametrize(
    ("key", "secret"),
    [
        *((key, True) for key in ("password", "user[new_password1]", "newPassword", "pw", "client_secret", "pin")),
        *((key, True) for key in ("card.cvv", "accessToken", "login.pass", "Security PIN", "api_key")),
        *((key, False) for key in ("secretary", "Secretary", "map_pin", "Map pin", "boardingPass", "passenger")),
    ],
)
def test_a_secret_is_known_by_whole_words(key, secret):
    assert names_a_secret(key) == secret


async def test_changes_are_masked_as_the_request_is(guarded, site):
    fields = {"Secretary": "secretary", "Map pin": "map_pin", "Order number": "order", "Key": "client_secret"}
    inputs = "".join(f"<label>{label} <input name={name} value=old></label>" for label, name in fields.items())
    await guarded("open " + serve(site, f"<form method=post>{inputs}<button>Save</button></form>"))
    await guarded(*(f"fill [name={name}] 4111111111111111" for name in fields.values()))
    await guarded.fails("click button", 3)
    [question] = guarded.host.questions
    assert list(changes_on(question).values()) == [("old", "4111111111111111")] * 3 + [(MASK, MASK)]
    assert list(shown(question.request.fields).values()) == ["4111111111111111"] * 3 + [MASK]


@pytest.mark.parametrize("password", ["open42", "opensesame77"])
async def test_a_password_inside_another_text_is_masked(guarded, site, password):
    script = "ws.send('AUTH bob '+w.value);post('/effect','data='+JSON.stringify({word:w.value}))"
    guarded.host.answer = "approved"
    await guarded("open " + serve(site, SOCKET + "<input id=w type=password>" + button(script)), "wait --text Ready")
    await guarded(f"fill #w {password}", "click button")
    assert len(guarded.host.of_type("write")) == 2
    kept = "".join(each.model_dump_json() for each in [*guarded.host.questions, *guarded.host.events])
    assert "open" + password[4:6] not in kept


async def test_an_upload_has_its_name_size_and_type(guarded, site):
    guarded.workspace.write("bills/may.csv", b"a,b\n")
    form = "<h1>Claim 7</h1><form method=post enctype=multipart/form-data><input type=file name=f><button>Next</button>"
    await guarded("open " + serve(site, form), "upload input bills/may.csv")
    await guarded.fails("click button", 3)
    [question] = guarded.host.questions
    assert [tuple(each.model_dump().values()) for each in question.uploads] == [
        ("may.csv", 4, "text/csv", "bills/may.csv")
    ]
    assert question.action.title == "Next, on Claim 7"


async def test_an_autosave_shows_the_new_text_and_no_old_one_as_unchanged(guarded, site):
    html = (
        "<form><input aria-label=Title value=Old oninput=\"post('/effect',{t:value})\"><input aria-label=Slug value=a>"
    )
    await guarded("open " + serve(site, html))
    await guarded.fails("fill {Title} New", 3)
    [question] = guarded.host.questions
    assert (changes_on(question), shown(question.action.unchanged_fields)) == ({"Title": ("Old", "New")}, {"Slug": "a"})


@pytest.mark.parametrize(("meanwhile", "is_reused"), [("0", True), ("document.body.append('News')", False)])
async def test_an_old_picture_serves_a_click_only_if_the_page_is_unchanged(
    guarded, site, monkeypatch, meanwhile, is_reused
):
    asked = asyncio.Event()

    def pause_and_click(prompt):
        guarded.session.controls.pause("For the page to change.")
        asked.set()
        return act("click", ref="Keep")(prompt)

    opening = act("navigate", url=site.page("<input autofocus><button>Keep</button>"))
    await guarded.start(f"Keep it at {site.url}.", opening, pause_and_click, act("done", output="Kept."))
    await asked.wait()
    monkeypatch.setattr(evidence, "monotonic", lambda: time.monotonic() + 60)
    await guarded.session.browser.tabs.current.page.evaluate(meanwhile)
    await guarded.session.resume()
    await guarded.finished()
    opened, clicked, _ = guarded.host.of_type("step")
    assert (clicked.picture_before == opened.picture) is is_reused
