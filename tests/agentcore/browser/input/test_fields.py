import pytest


async def test_fill_clicks_then_replaces_and_type_appends(pilot, said, show):
    await show('<input id=f value=old onclick="say(event.isTrusted)" onkeydown="say(event.key)">')
    assert await pilot("fill #f 'new é 🌱'", "get value #f") == "new é 🌱"
    assert (await said())[0] == "true"
    assert (await said("type #f ab"))[-2:] == ["a", "b"]
    assert await pilot("get value #f") == "new é 🌱ab"
    assert await pilot("fill #f ''", "get value #f") == ""


async def test_fill_sends_a_click_and_a_key_only_if_they_could_matter(pilot, show):
    needs_them = {
        "": False,
        "<script>f.oninput = f.onchange = () => {}; other.onclick = () => {}</script>": False,
        "<script>f.onpointerdown = () => {}</script>": True,
        "<script>f.parentNode.setAttribute('onkeyup', '0')</script>": True,
        "<script>document.addEventListener('mousedown', () => {})</script>": True,
        "<script>addEventListener('focusin', () => {})</script>": True,
        "<script>onbeforeunload = () => {}</script>": True,  # the browser asks only after a real gesture
        "<p id=p popover style='inset: auto 0 0 auto'>Tip</p><script>p.showPopover()</script>": True,
    }
    for rest, is_clicked in needs_them.items():
        await show(f"<div><input id=f></div><p id=other>Other</p>{rest}")
        assert await pilot("fill #f tea", "get value #f") == "tea"
        assert await pilot("get count #f:hover") == str(int(is_clicked)), rest
        await pilot("hover div")


async def test_fill_takes_the_pointer_off_a_menu_that_it_holds_open(pilot, show):
    await show("<style>li { display: none } ul:hover li { display: block }</style><input id=f><ul>Menu<li>Entry</ul>")
    assert "Entry" in await pilot("hover ul", "snapshot")
    assert "Entry" not in await pilot("fill #f tea", "snapshot")


async def test_type_appends_to_every_kind_of_field(pilot, show):
    await show("""<textarea id=a cols=4>one\ntwo</textarea><input id=b type=email value=a@b>
        <input id=c type=number value=1><div id=d contenteditable><p>one</p><p>two</p></div>""")
    await pilot("type #a 3", "type #b .c", "type #c 2", "type #d 3")
    assert [await pilot(f"get value #{name}") for name in "abcd"] == ["one\ntwo3", "a@b.c", "12", "one\n\ntwo3"]


@pytest.mark.parametrize(
    ("field", "error"),
    [
        ("<input id=f readonly>", "read-only"),
        ("<input id=f disabled>", "disabled"),
        ("<input id=f maxlength=3>", "takes 3 characters"),
        ("<input id=f type=number>", "did not take"),
        ("<input id=f oninput=\"this.value = 'kept'\">", 'It holds "kept"'),
        ("<input id=f onfocus=g.focus()><p><input id=g>", "moved the focus"),
        ("<button id=f>Go</button>", "takes no text"),
        ("<input id=f type=date>", "2026-03-31"),
        ("<input id=f type=range>", "from 0 to 100"),
    ],
)
async def test_a_fill_that_does_not_take_fails(pilot, show, field, error):
    await show(field)
    assert error in await pilot.fails("fill #f hello")


async def test_a_field_that_is_emptied_a_moment_later_is_reported(pilot, show):
    await show("<input id=f oninput=\"fetch('/slow?ms=500').then(() => (value = ''))\"><input id=g>")
    assert "emptied the field" in await pilot("fill #f tea")
    assert "emptied" not in await pilot("fill #g tea")


async def test_a_field_for_tags_takes_them_out_of_itself(said, show):
    await show("""<input onkeydown="if (event.key === ',') { say(value); value = ''; return false }">""")
    assert await said("type input red,blue,") == ["red", "blue"]


async def test_a_datalist_is_a_list(pilot, show):
    await show("<input id=f list=towns><datalist id=towns><option value=Hull><option value=York></datalist>")
    assert await pilot("select #f york", "get value #f") == "York"
    assert '"Hull", "York"' in await pilot.fails("select #f Leeds")


async def test_a_mask_may_add_punctuation(pilot, show):
    await show(r"""<input id=f oninput="value = value.replace(/\D/g, '').replace(/(\d{3})(\d+)/, '($1) $2')">""")
    assert 'It now holds "(555) 0100"' in await pilot("fill #f 5550100")


async def test_date_time_range_and_colour_fields(pilot, said, show):
    values = {"date": "2026-03-31", "time": "14:30", "month": "2026-12", "week": "2026-W01", "range": "70"}
    values |= {"datetime-local": "2026-01-02T03:04", "color": "#336699"}
    await show("".join(f'<input id={kind} type={kind} onchange="say(value)">' for kind in values))
    assert await said(*(f"fill #{kind} {value}" for kind, value in values.items())) == list(values.values())
    assert await pilot("fill #date ''", "get value #date") == ""


async def test_an_aria_slider_is_set_with_keys(pilot, show):
    await show("""<div role=slider tabindex=0 aria-label=Guests aria-valuenow=2 aria-valuemin=0 aria-valuemax=9
        style="height: 20px" onkeydown="ariaValueNow = +ariaValueNow + (/Up|Right/.test(event.key) || -1)">""")
    assert await pilot("fill {Guests} 6", "get value {Guests}") == "6"
    assert await pilot("fill {Guests} 1", "get value {Guests}") == "1"
    assert "from 0 to 9" in await pilot.fails("fill {Guests} 12")


@pytest.mark.parametrize("limit", ["maxlength=1", ""], ids=["maxlength", "by-script"])
async def test_a_code_spreads_over_its_boxes(pilot, show, limit):
    box = f'<input {limit} size=1 oninput="value = value.slice(-1); value && this.nextSibling?.focus()">'
    await show(f"<div id=code>{box * 4}</div>")
    await pilot("find first input fill 4821")
    assert await pilot("eval [...code.children].map((box) => box.value).join('')") == "4821"


async def test_rich_text(pilot, show):
    await show("""<div id=plain contenteditable><p>Old <b>text</b></p></div><div id=own contenteditable>Old</div>
        <script>own.onbeforeinput = (event) => { event.preventDefault(); own.textContent = event.data }</script>
        <iframe title=Letter srcdoc="<body>Old<script>document.designMode = 'on'</script>"></iframe>""")
    assert (await pilot("fill #plain 'One\nTwo'", "get text #plain")).split() == ["One", "Two"]
    assert await pilot("fill #own New", "get text #own") == "New"
    assert "Dear Ann" in await pilot("fill {Letter} 'Dear Ann'", "snapshot")


SEGMENTS = """<script>
const segment = (id, label, least, most, editable = "contenteditable") => document.write(
  `<span id=${id} role=spinbutton tabindex=0 ${editable} aria-label=${label} aria-valuemin=${least}
   aria-valuemax=${most} aria-valuetext=Empty>--</span>`);
let typed = "";
addEventListener("focusin", () => (typed = ""));
addEventListener("keydown", (event) => {
  if (event.target.role !== "spinbutton" || !/^(.|Backspace)$/.test(event.key)) return;
  event.preventDefault();
  typed = { a: "AM", p: "PM", Backspace: "--" }[event.key] ?? typed + event.key;
  Object.assign(event.target, { textContent: typed, ariaValueText: "in words" });
});
</script><div id=due role=group><script>segment("d", "Tag", 1, 31); segment("m", "Monat", 1, 12);
segment("y", "Jahr", 1, 9999)</script></div><div id=at role=group><script>segment("h", "Hours", 1, 12, "");
segment("n", "Minutes", 0, 59, ""); segment("p", "AM/PM", 0, 12, "")</script></div>"""


async def test_a_date_in_segments(pilot, show):
    await show(SEGMENTS)
    for command, group, shown in [
        ("fill #m June", "due", "--06--"),
        ("fill #y 2028-02-29", "due", "29022028"),
        ("fill #due 1.3.2027", "due", "01032027"),
        ("fill #d ''", "due", "--032027"),
        ("fill #at 14:05", "at", "0205PM"),
        ("fill #n 30", "at", "0230PM"),
    ]:
        assert await pilot(command, f"get text #{group}") == shown
    assert await pilot("get value #at") == "0230PM"
    assert "from 1 to 12" in await pilot.fails("fill #m 13")
    assert "no such date" in await pilot.fails("fill #due 2027-02-30")
    assert "It takes: hour, minute, period" in await pilot.fails("fill #at 2027-02-03")


async def test_fields_that_something_else_draws_or_that_are_locked(pilot, said, show):
    await show("""<div style="position: relative; height: 30px"><input id=r type=range onchange="say(value)"
          style="position: absolute; width: 1px; height: 1px; clip: rect(0 0 0 0)"></div>
        <div style="position: relative; height: 30px"><div style="width: 3px; height: 0; overflow: hidden">
          <textarea id=t oninput="say(value)">port = 80</textarea></div></div>
        <input id=day class=datepicker readonly onfocus="say('opened')"><input id=town readonly onclick="say('opened')">
        <input id=user readonly><script>user.onfocus = () => (user.readOnly = false)</script>""")
    assert "opens a calendar" in await pilot.fails("fill #day 2027-01-01")
    assert "opens a calendar" in await pilot.fails("fill #town Hull")
    assert await said("fill #r 70", "fill #t 'port = 81'", "replace #t 81 82") == ["70", "port = 81", "port = 82"]
    assert await pilot("fill #user ann", "get value #user") == "ann"


async def test_a_field_that_is_redrawn_as_it_gets_the_focus(pilot, show):
    await show("""<div id=box><input aria-label=Find
        onclick="box.innerHTML = '<input aria-label=Find>'; box.firstChild.focus()"></div>""")
    assert await pilot("fill {Find} tea", "get value input") == "tea"


async def test_a_field_that_is_redrawn_on_input(pilot, show):
    await show("""<div id=box oninput="box.innerHTML = '<input value=wrong>'; box.firstChild.focus()"><input></div>""")
    assert 'It holds "wrong"' in await pilot.fails("fill input tea")


async def test_a_floating_label_does_not_cover_its_field(pilot, show):
    await show("""<div style="position: relative"><input id=f><span style="position: absolute; inset: 0">Town</span>""")
    assert await pilot("fill #f Hull", "get value #f") == "Hull"


async def test_native_select(pilot, said, show):
    await show("""<select id=s onchange="say(`${value} ${event.isTrusted}`)"><option value=a>Apple
        <optgroup label=More><option value=p>Pear<option disabled>Plum<option value=q>Quince</optgroup></select>""")
    assert await said("select #s Quince", "select #s q", "select #s apple") == ["q true", "a true"]
    assert 'The options: "Apple", "Pear", "Quince"' in await pilot.fails("select #s Fig")
    assert "disabled" in await pilot.fails("select #s Plum")
    assert "one option" in await pilot.fails("select #s Apple Pear")


async def test_native_multiple_select(pilot, show):
    await show("<select id=s multiple aria-label=Fruit><option selected>Apple<option>Pear<option>Plum</select>")
    assert 'value="Pear, Plum"' in await pilot("select #s Pear Plum", "snapshot")
    assert 'value="Apple"' in await pilot("select #s Apple", "snapshot")


async def test_a_select_that_is_put_back_fails(pilot, show):
    await show('<select id=s onchange="selectedIndex = 0"><option>A<option>B</select>')
    assert "put the earlier choice back" in await pilot.fails("select #s B")


async def test_a_select_that_navigates(pilot, show, site):
    await show("<select id=s onchange=\"location = '/' + value\"><option>a<option>b</select>")
    assert await pilot("select #s b", "get url") == f"{site.url}/b"


async def test_aria_multiple_select(pilot, show):
    options = "".join(f"<div role=option aria-selected={str(name == 'a').lower()}>{name}</div>" for name in "abc")
    await show(f"""<div role=listbox aria-multiselectable=true aria-label=Tags
        onclick="event.target.ariaSelected = event.target.ariaSelected !== 'true'">{options}</div>""")
    assert await pilot("select {Tags} a b c", "get count [aria-selected=true]") == "3"


async def test_an_autocomplete_is_typed_into(said, show, site):
    site.pages["/slow"] = "<div role=option>Bergen Airport</div><div role=option>Bergen</div>"
    await show("""<input role=combobox aria-label=City aria-controls=list id=city oninput="clearTimeout(self.t);
          t = setTimeout(async () => (document.all.list.innerHTML = await (await fetch('/slow?ms=100')).text()), 300)">
        <div id=list role=listbox onclick="say(city.value = event.target.innerText); innerHTML = ''"></div>""")
    assert await said("select {City} Bergen") == ["Bergen"]


async def test_a_virtual_list_is_scrolled_to_its_option(said, show):
    await show("""<button role=combobox aria-label=Year aria-controls=years
          onclick="years.hidden = false; draw()">-</button>
        <div id=years role=listbox hidden style="height: 200px; overflow: auto; position: relative" onscroll=draw()
          onclick="say(event.target.innerText); hidden = true"><div id=rows style="height: 1000px"></div></div><script>
        const row = (n) => `<div role=option style="position: absolute; top: ${n * 20}px">${1950 + n}</div>`;
        const draw = () =>
          (rows.innerHTML = [...Array(10).keys()].map((n) => row(n + (years.scrollTop / 20 | 0))).join(""));
        </script>""")
    assert await said("select {Year} 1990", "select {Year} 1951") == ["1990", "1951"]


async def test_a_list_without_roles(said, show):
    await show("""<button onclick="menu.hidden = false">Sort</button>
        <ul id=menu hidden onclick="say(event.target.innerText); hidden = true">
        <li style="cursor: pointer">Newest<li style="cursor: pointer">Oldest</ul>""")
    assert await said("select {Sort} Oldest") == ["Oldest"]


async def test_check_is_idempotent(pilot, said, show):
    await show("""<label><input type=checkbox onchange="say(checked)">Gift</label><label><input type=radio>Post</label>
        <div role=switch aria-checked=false onclick="setTimeout(() => say(ariaChecked = 'true'), 200)">Wifi</div>""")
    assert await said("check {Gift}", "check {Gift}", "uncheck {Gift}", "uncheck {Gift}") == ["true", "false"]
    assert await pilot("check {Wifi}", "check {Wifi}", "is checked {Wifi}") == "true"
    await pilot("check {Post}")
    assert "checking another" in await pilot.fails("uncheck {Post}")


@pytest.mark.parametrize(
    "handler",
    ["return false", "fetch('/slow?ms=100').then(() => (checked = false))"],
    ids=["at-once", "by-its-server"],
)
async def test_a_tick_that_is_refused_fails(pilot, show, handler):
    await show(f'<input type=checkbox onclick="{handler}">')
    assert "not checked" in await pilot.fails("check input")


async def test_a_link_in_a_label_is_not_clicked(pilot, show):
    await show("<input id=c type=checkbox hidden><label for=c>I accept <a href=/terms>the long terms</a> too</label>")
    assert await pilot("check {I accept}", "is checked #c") == "true"


REPORT = 'onchange="for (const file of files) file.text().then((text) => say(`${file.name} ${text}`))"'


@pytest.mark.parametrize(
    "html",
    [
        f"<input type=file aria-label=Attach {REPORT}>",
        f"<label>Attach<input type=file hidden {REPORT}></label>",
        f"<button onclick=f.click()>Attach</button><input id=f type=file hidden {REPORT}>",
        f"""<template id=t><input type=file {REPORT}></template>
            <button onclick="document.importNode(t.content.firstChild).click()">Attach</button>""",
    ],
    ids=["input", "label", "chooser", "detached"],
)
async def test_upload(pilot, said, show, html):
    pilot.workspace.write("note.txt", b"hello")
    await show(html)
    assert await said("upload {Attach} /workspace/note.txt", "wait --text hello") == ["note.txt hello"]


async def test_uploads_that_cannot_work_fail(pilot, show):
    pilot.workspace.write("a.txt", b"a")
    await show("<input type=file id=one><input type=file id=many multiple><button onclick=one.click()>Pick</button>")
    assert "a.txt, a.txt" in await pilot("upload #many a.txt a.txt", "get value #many")
    assert "one file" in await pilot.fails("upload #one a.txt a.txt")
    assert "no file" in await pilot.fails("upload #one b.txt")
    assert "outside the workspace" in await pilot.fails("upload #one ../a.txt", 3)
    assert "no file chooser" in await pilot.fails("upload html a.txt")
    assert "file chooser" in await pilot("click {Pick}")
