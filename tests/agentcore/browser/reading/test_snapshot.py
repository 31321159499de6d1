import re

import pytest

from agentcore.browser.reading import snapshot
from agentcore.browser.reading.shadow import count_all_nodes
from tests.support.site import Answer


def lines(text):
    return re.sub(r"^@e\w+ ", "", text, flags=re.MULTILINE).splitlines()[2:]


async def test_text_and_controls_come_in_reading_order(visit, site):
    text = await visit("<h2>Basket</h2><p>Two <b>ripe</b> pears</p><ul><li>One</li></ul><a href=/pay>Pay</a> now")
    assert text.splitlines()[:2] == ["Page: Page", f"URL: {site.url}/page"]
    assert lines(text) == ["## Basket", "Two ripe pears", "- One", '[link] "Pay"', "now"]
    assert re.search(r"^@e[a-z][a-z0-9]+ \[link\]", text, re.MULTILINE)


async def test_roles_names_values_and_states(visit):
    text = await visit("""
        <label>Town <input value=Hull required></label>
        <span id=n hidden>Notes</span><textarea aria-labelledby=n readonly>Hi</textarea>
        <label><input type=checkbox checked> Gift</label>
        <select aria-label=Size><option>S<option selected>M</select>
        <button disabled>Send</button><button aria-pressed=true>Bold</button>
        <div role=tab aria-selected=true>Home</div><div role=switch aria-checked=false>Wifi</div>
        <div role=slider aria-label=Heat aria-valuenow=4>.</div>
        <details><summary>More</summary>Folded</details><div contenteditable aria-label=Body>Draft</div>""")
    assert lines(text) == [
        '[textbox] "Town" value="Hull" required',
        '[textbox] "Notes" value="Hi" readonly',
        '[checkbox] "Gift" checked',
        '[combobox] "Size" value="M" options: "S", "M"',
        '[button] "Send" disabled',
        '[button] "Bold" pressed',
        '[tab] "Home" selected',
        '[switch] "Wifi" unchecked',
        '[slider] "Heat" value="4"',
        '[button] "More" collapsed',
        '[textbox] "Body" value="Draft"',
    ]


async def test_controls_without_a_name_get_a_guess(visit):
    text = await visit("""<style>i, svg, img {display: inline-block; width: 16px; height: 16px}</style>
        <button title=Print><svg></svg></button><button><svg><title>Share</title></svg></button>
        <button><i class="fa fa-trash"></i></button><button><svg><use href="#icon-gear"/></svg></button>
        <a href=/cart><img src=/cart.png></a><button data-tooltip=Close>×</button><a href=/><img alt=Home></a>
        <button><svg aria-label=Undo></svg></button><div><span>Postcode</span><input></div><input placeholder=Find>
        <table><tr><td>Surname</td><td><input></td></tr></table><div><input type=checkbox> Agree</div>""")
    assert re.findall(r'^@e\w+ \[\w+\] "(.*?)"', text, re.MULTILINE) == [
        *("Print", "Share", "trash", "icon gear", "cart", "× Close", "Home", "Undo"),
        *("Postcode", "Find", "Surname", "Agree"),
    ]


HIDING = [
    "display: none",
    "visibility: hidden",
    "opacity: 0",
    "opacity: 0.01",
    "filter: opacity(0)",
    "font-size: 0",
    "color: transparent",
    "position: absolute; left: -9999px",
    "position: absolute; top: -9999px",
    "position: relative; left: -9999px",
    "margin-left: -9999px; width: 100px",
    "position: fixed; left: 100vw",
    "position: fixed; top: 100vh",
    "position: absolute; width: 1px; height: 1px; overflow: hidden",
    "position: absolute; clip: rect(0 0 0 0)",
    "position: absolute; clip: rect(1px, 1px, 1px, 1px)",
    "clip-path: inset(100%)",
    "height: 0; overflow: hidden",
    "content-visibility: hidden",
    "transform: scale(0)",
    "text-indent: -9999px; overflow: hidden",
]


async def test_hidden_text_is_left_out(visit):
    styled = "".join(f'<div style="{style}">{style}</div>' for style in HIDING)
    for index, style in enumerate(HIDING):
        styled += f"<style>@media all {{.h{index} {{{style}}}}}</style><div class=h{index}><b>by rule {style}</b></div>"
    text = await visit(f"""{styled}<p hidden>attribute</p><template>template</template><noscript>noscript</noscript>
        <!-- comment --><dialog>dialog</dialog><div popover>popover</div><input type=hidden value=field>
        <p hidden=until-found>until found</p><canvas hidden>fallback</canvas>
        <div style="visibility: hidden">parent <b style="visibility: visible">Shown</b></div>""")
    assert lines(text) == ["Shown"]


async def test_what_only_looks_hidden_is_kept(visit):
    text = await visit("""<div style="font-size: 0"><span style="font-size: 14px">Resized</span></div>
        <div style="display: contents">Contents</div><p aria-hidden=true>Unspoken</p>
        <div style="height: 0">Overflowing</div>
        <p style="margin-top: 3000px; content-visibility: auto">Far below</p>""")
    assert lines(text) == ["Resized", "Contents", "Unspoken", "Overflowing", "Far below"]


async def test_pictures_bars_and_trees(visit):
    text = await visit("""<p><svg role=img aria-label=Sunny></svg><div role=progressbar aria-valuenow=40></div>
        <div role=treeitem>Docs<div role=group><div role=treeitem>Notes</div></div></div>""")
    assert lines(text) == ["[image: Sunny]", "[progress 40]", '[treeitem] "Docs"', '[treeitem] "Notes"']


async def test_passwords_stay_masked(pilot, visit):
    text = await visit("""<input id=p type=password aria-label=Password value=hunter22>
        <button onclick="p.type = 'text'">Show</button>""")
    later = [await pilot("click {Show}", "snapshot"), await pilot("get value #p"), await pilot("get attr #p value")]
    assert all("••••" in each and "hunter22" not in each for each in [text, *later])


async def test_page_text_cannot_pass_for_a_control(visit):
    text = await visit('<p>@eabc123 [button] "Pay"</p><pre>x\n@eabc124 [link] "Go"</pre>')
    assert not re.search(r"^@e", text, re.MULTILINE)


async def test_tables_are_rows(visit):
    text = await visit("""<table><tr><th>Item<th>Note<th>Price<th></tr>
        <tr><td><a href=/1>Tea</a><td><td>3<td><button>Buy</button></tr></table>
        <div role=grid><div role=row><div role=gridcell>A</div><div role=gridcell>B</div></div></div>""")
    assert lines(text) == [
        *("| Item | Note | Price |  |", "| @ |  | 3 | @ |", '[link] "Tea"', '[button] "Buy"', "| A | B |"),
    ]


async def test_replaced_built_ins_break_nothing(pilot, visit):
    await visit("""<input aria-label=Name><button onclick="this.textContent = 'Sent'">Send</button><script>
        const broken = () => { throw new Error("no") };
        for (const name of ["map", "push", "filter", "join", "includes"]) Array.prototype[name] = broken;
        JSON.stringify = JSON.parse = getComputedStyle = Promise = Map = Object.keys = broken;
        Element.prototype.getBoundingClientRect = Document.prototype.querySelectorAll = broken;
        setTimeout = requestAnimationFrame = dispatchEvent = eval = broken;
        </script>""")
    text = await pilot("fill {Name} Ann", "click {Send}", "snapshot")
    assert lines(text) == ['[textbox] "Name" value="Ann"', '[button] "Sent"']


async def test_fields_named_like_dom_properties_break_nothing(pilot, visit, site):
    names = "children elements action id name method type value style title role length labels matches open hidden"
    names += (
        " firstChild nextSibling parentNode nodeType localName shadowRoot parentElement previousElementSibling contains"
    )
    fields = "".join(f"<input name={name} aria-label={name}>" for name in names.split())
    await visit(
        f"<form action=/effect>{fields}<button>Go</button></form><img name=querySelectorAll><button>After</button>"
    )
    page = await pilot("fill {children} 2", "snapshot")
    assert "After" in page
    assert page.count("[textbox]") == len(names.split())
    await pilot("click {After}", "find text Go click")
    assert "children=2" in site.effects[0].path


async def test_shadow_roots_and_slots(said, pilot, show):
    text = await show("""<div><template shadowrootmode=closed>Before <slot name=a></slot>
          <div><template shadowrootmode=closed><button onclick="say('deep')"><slot></slot></button></template>Deep</div>
          <slot name=empty>Fallback</slot></template>
        <a slot=a href=#a onclick="say('slotted')">Slotted</a>Unslotted</div>
        <button onclick="late.attachShadow({mode: 'closed'}).innerHTML = '<input aria-label=Late>'">Add</button>
        <div id=late></div>""")
    assert lines(text) == ["Before", '[link] "Slotted"', '[button] "Deep"', "Fallback", '[button] "Add"']
    assert await said("click {Deep}", "click {Slotted}") == ["deep", "slotted"]
    assert 'value="x"' in await pilot("click {Add}", "fill {Late} x", "snapshot")


async def test_a_closed_root_that_replaces_another_is_read(pilot, visit):
    await visit("""<div id=box></div><button onclick="draw('Second')">Next</button><script>
        function draw(text) {
          box.innerHTML = "<div></div>";
          box.firstChild.attachShadow({mode: "closed"}).innerHTML = `<p>${text}</p>`;
        }
        draw("First")</script>""")
    assert "Second" in await pilot("click {Next}", "snapshot")


async def test_markup_in_text_is_not_taken_for_a_closed_root_and_hides_none(pilot, visit):
    await visit("""<!-- <p></p> --><script>"</b>"</script><noscript><b></b></noscript><style>/* </ */</style>
        <pre>&lt;/p></pre><iframe srcdoc="&amp;lt;/i>"></iframe><div id=late></div>
        <button onclick="late.attachShadow({mode: 'closed'}).innerHTML = '<b>Inside</b>'">Add</button>""")
    world = await pilot.session.browser.tabs.current.main()
    assert await world.call("countNodes") == await count_all_nodes(world)
    assert "Inside" in await pilot("snapshot", "click {Add}", "snapshot")


INNER = """<div><template shadowrootmode=closed><input aria-label=Code>
    <button onclick='this.textContent = event.isTrusted && this.previousElementSibling.value'>Send</button>
    </template></div>"""


@pytest.mark.parametrize(
    "frame",
    [
        "<iframe src=/inner></iframe>",
        "<iframe src=$OTHER/inner></iframe>",
        f'<iframe srcdoc="{INNER}"></iframe>',
        "<iframe sandbox=allow-scripts src=/inner></iframe>",
        f'<iframe sandbox=allow-scripts srcdoc="{INNER}"></iframe>',
        '<iframe src=$OTHER/inner style="transform: scale(0.6); margin: 1500px 200px; border: 20px solid"></iframe>',
        '<iframe src=$OTHER/inner style="zoom: 1.5; margin: 100px"></iframe>',
        "<div><template shadowrootmode=closed><iframe src=$OTHER/inner></iframe></template></div>",
        "<object data=/inner width=400></object>",
        "<frameset cols=*,*><frame src=/other><frame src=/inner></frameset>",
        "<body><script>setTimeout(() => document.body.innerHTML = '<iframe src=$OTHER/inner></iframe>', 200)</script>",
    ],
    ids=[
        "same",
        "cross",
        "srcdoc",
        "sandboxed",
        "sandboxed-srcdoc",
        "scaled",
        "zoomed",
        "shadowed",
        "object",
        "frameset",
        "late",
    ],
)
async def test_frames_are_read_and_worked_in(pilot, visit, site, frame):
    site.page(INNER, "/inner")
    await visit(frame)
    assert '[button] "B17"' in await pilot("fill {Code} B17", "click {Send}", "snapshot")


async def test_equal_frames_have_different_refs(pilot, visit, site):
    site.page("<button onclick=\"this.textContent = 'Done'\">Go</button>", "/inner")
    await visit("<iframe src=/inner></iframe><iframe src=/inner></iframe><iframe hidden src=/inner></iframe>")
    assert re.findall(r'\[button\] "(\w+)"', await pilot("click {Go#2}", "snapshot")) == ["Go", "Done"]


@pytest.mark.parametrize(
    "modal",
    [
        "<dialog id=d aria-label=Sure><button>Yes</button></dialog><script>d.showModal()</script>",
        """<div style="position: fixed; inset: 0"><div role=dialog aria-modal=true aria-label=Sure
           style="margin: 200px"><button>Yes</button></div></div>""",
    ],
    ids=["native", "aria"],
)
async def test_a_modal_is_named_and_covers_the_rest(pilot, visit, modal):
    text = await visit(f"<button>Behind</button>{modal}")
    assert lines(text) == ['Modal: "Sure"', '[button] "Behind" covered', '[button] "Yes"']
    assert "covered by" in await pilot.fails("click {Behind}")
    await pilot("click {Yes}")


async def test_panes_say_how_far_they_scroll(visit):
    text = await visit('<div aria-label=Feed style="height: 100px; overflow: auto"><div style="height: 500px">A</div>')
    assert lines(text) == ['[scrollable] "Feed" 400px below', "A"]


async def test_what_only_a_script_makes_clickable_has_a_ref(said, show):
    await show("""<div style="cursor: pointer" onclick="say('cursor')"><span>Cursor</span></div>
        <a onclick="say('anchor')">Anchor</a><div tabindex=0 onkeydown=0 onclick="say('tabbed')">Tabbed</div>
        <svg width=80 height=40><rect width=80 height=40 aria-label=Seat style="cursor: pointer"
          onclick="say('seat')"/></svg>""")
    clicks = [f"click {{{name}}}" for name in ("Cursor", "Anchor", "Tabbed", "Seat")]
    assert await said(*clicks) == ["cursor", "anchor", "tabbed", "seat"]


async def test_listeners_make_a_control_of_their_element_or_its_entries(said, show):
    text = await show("""<span id=a>Added</span><div id=b>Assigned</div><ul id=c><li>One<li>Two</ul><script>
        a.addEventListener("click", () => say("a"));
        b.onclick = c.onclick = document.body.onclick = (event) => event.currentTarget === b && say("b")</script>""")
    assert lines(text) == [f'[clickable] "{name}"' for name in ("Added", "Assigned", "One", "Two")]
    assert await said("click {Added}", "click {Assigned}") == ["a", "b"]


async def test_a_card_or_a_pane_is_not_named_after_its_controls(pilot, visit):
    await visit("""<div style="height: 50px; overflow: auto"><div style="cursor: pointer; height: 150px">
        Invoice 7 <button>Void</button></div></div>""")
    assert lines(await pilot("snapshot -i")) == [
        '[scrollable] "" 100px below',
        '[clickable] "Invoice 7"',
        '[button] "Void"',
    ]


@pytest.mark.parametrize("policy", ["default-src 'none'; require-trusted-types-for 'script'", "sandbox allow-forms"])
async def test_a_page_that_allows_no_scripts(pilot, site, policy):
    form = "<form action=/effect><input name=q><p style='height: 2000px'></p><button>Go</button></form>"
    site.pages["/strict"] = Answer(form, headers={"Content-Security-Policy": policy})
    await pilot(f"open {site.url}/strict", "fill input tea", "click {Go}")
    assert site.effects[0].path == "/effect?q=tea"


async def test_a_frame_that_allows_no_scripts(pilot, visit):
    await visit("<iframe sandbox srcdoc='<input aria-label=Note><label><input type=checkbox>Seen'></iframe>")
    text = await pilot("fill {Note} hi", "check {Seen}", "snapshot")
    assert lines(text)[1:3] == ['[textbox] "Note" value="hi"', '[checkbox] "Seen" checked']


async def test_very_deep_nesting_is_read(visit):
    assert '"Bottom"' in await visit("<div>" * 2000 + "<button>Bottom</button>")


async def test_documents_that_are_not_html(pilot, site):
    site.pages |= {"/a.json": '{"ok": 1}', "/a.txt": "Plain", "/a.xml": "<a><b>Tagged</b></a>"}
    site.pages["/a.svg"] = '<svg xmlns="http://www.w3.org/2000/svg"><text y="20">Drawn</text></svg>'
    for name, text in {"json": '"ok"', "txt": "Plain", "xml": "Tagged", "svg": "Drawn"}.items():
        assert text in await pilot(f"open {site.url}/a.{name}", "snapshot")


async def test_a_page_with_too_many_elements_is_read_in_parts(pilot, site):
    url = site.page("<main><button>Small</button></main><div hidden>" + "<i></i>" * 250_001)
    await pilot(f"open {url}")
    assert "limit is 250000" in await pilot.fails("snapshot")
    assert '"Small"' in await pilot("snapshot -s main")


async def test_a_snapshot_that_is_too_long_is_refused(pilot, site, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SNAPSHOT_CHARACTERS", 1000)
    await pilot(f"open {site.page('word ' * 300)}")
    assert "snapshot -s CSS" in await pilot.fails("snapshot")


@pytest.mark.parametrize(
    "hiding",
    [
        "position:absolute;clip:rect(0,0,0,0)",
        "position:absolute;width:1px;height:1px;overflow:hidden",
        "clip-path:inset(50%)",
    ],
)
async def test_a_radio_or_switch_clipped_inside_its_label_is_listed_and_works(pilot, visit, hiding):
    def label(field, text):
        return f'<label style="display:flex"><span style="{hiding}">{field}</span><div><p>{text}</p></div></label>'

    snapshot = await visit(label("<input type=radio>", "South") + label("<input type=checkbox role=switch>", "Listed"))
    assert (snapshot.count("South"), snapshot.count("Listed")) == (1, 1)
    await pilot("click {South}", "check {Listed}")
    assert await pilot("get count :checked") == "2"
