"""What a snapshot shows of controls that a page draws itself. Each table is one page: a case and the lines it gives."""

import pytest

from tests.agentcore.browser.reading.test_snapshot import lines

STYLE = """<style>section {position: relative} i, .dot {display: inline-block; width: 16px; height: 16px}
    .sr {position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0)}
    .box {position: relative; border: 1px solid; width: 300px; min-height: 24px} .bare {border: 0; background: none}
    .over {position: absolute; inset: 0; width: 100%; opacity: 0}
    .speck {position: absolute; width: 1px; height: 1px; padding: 0; border: 0}</style>
    <script>const on = (selector, type, listener = () => console.log(1)) =>
      document.querySelectorAll(selector).forEach((element) => element.addEventListener(type, listener))</script>"""


@pytest.fixture
def check(visit):
    async def run(cases):
        text = await visit(STYLE + "".join(f"<p>CASE</p><section>{html}</section>" for html in cases))
        found = [part.strip().splitlines() for part in "\n".join(lines(text)).split("CASE")[1:]]
        assert dict(zip(cases, found, strict=True)) == cases

    return run


async def test_a_concealed_field_is_listed_once_and_a_trap_is_not(check):
    await check({
        "<label for=a>Size</label><div class=box>M<select id=a class=over><option>S<option selected>M</select></div>": [
            '[combobox] "Size" value="M" options: "S", "M"'
        ],
        "<label for=b>Heat</label><div class=dot><span class=sr><input id=b type=range value=7></span></div>": [
            '[slider] "Heat" value="7"'
        ],
        "<span class=dot><input type=checkbox class=sr aria-label=Pick checked></span>": ['[checkbox] "Pick" checked'],
        "<label class=sr for=c>Dark</label><div class=box><input id=c type=checkbox role=switch class=over></div>": [
            '[switch] "Dark" unchecked'
        ],
        "<label style='display: contents'><input type=radio hidden>Post</label>": ['[radio] "Post" unchecked'],
        "<div class=box><b>Pear</b><button>Drop</button><input role=combobox aria-label=Fruit class=speck></div>": [
            '[combobox] "Fruit" value="Pear"',
            '[button] "Drop"',
        ],
        "<div class=box><span class=placeholder>Town</span><input role=combobox class=bare style='width: 2px'></div>": [
            '[combobox] "Town"'
        ],
        "<label>Port <div class=box>Hull<input role=combobox class=speck></div></label>": [
            '[combobox] "Port" value="Hull"'
        ],
        """<label for=d>Land</label><select id=d class=sr aria-hidden=true tabindex=-1><option>Peru</select>
        <span><span role=combobox aria-labelledby=e><span id=e role=textbox>Peru</span></span></span>""": [
            '[combobox] "Land" value="Peru"'
        ],
        """<div><div role=textbox aria-label=Code style='position: absolute; z-index: -1; padding: 9px'></div>
        <div>1</div><div style='cursor: text'><div>a = 1</div><div>b = 2</div></div></div>""": [
            r'[textbox] "Code" value="a = 1\nb = 2"'
        ],
        """<div role=group aria-label=Due><div style='opacity: 0'>
        <span role=spinbutton contenteditable aria-label=Day aria-valuetext=Empty>DD</span></div></div>""": [
            '[spinbutton] "Day Due" value="Empty"'
        ],
        """<form class=box><input aria-label=Mail><input name=url class=speck>
        <input name=fax style='position: absolute; left: -9999px'><textarea name=note style='opacity: 0'></textarea>
        <div class=sr><label>Robot <input type=checkbox></label></div><input type=checkbox name=bot hidden></form>""": [
            '[textbox] "Mail"'
        ],
        "<div class=box><input name=site class=speck tabindex=-1></div>": [],
        """<div id=pane style='height: 30px; overflow: hidden'><div class=box>EUR <input aria-label=Sum></div>
        <div style='height: 9000px'></div></div><script>pane.scrollTop = 8000</script>""": ["EUR", '[textbox] "Sum"'],
    })  # fmt: skip


def clickable(*names):
    return [f'[clickable] "{name}"' for name in names]


async def test_what_a_listener_serves_has_a_ref(check):
    await check({
        """<table id=a><tr><th>Mo<th>Tu<th>We<tr><td><td>1<td>2<tr><td>3<td>4<td>5</table>
        <script>on('#a', 'click')</script>""": [
            *("| Mo | Tu | We |", "|  | @ | @ |", *clickable(1, 2), "| @ | @ | @ |", *clickable(3, 4, 5))
        ],
        """<div id=b><i style='background: red'></i><i style='background: blue'></i></div>
        <script>on('#b', 'click', (event) => console.log(event.target))</script>""": clickable("red", "blue"),
        """<p>Tea <i class='js-remove'></i></p><div class=menu>Open</div><script>addEventListener('click', (event) => {
        if (!event.target.closest('.menu')) console.log(event.target.matches('.js-remove')) })</script>""": [
            *("Tea", *clickable("remove"), "Open")
        ],
        """<div id=c><b>Kept</b> <b class=go>Served</b></div><script>
        c.jQuery1 = {events: {click: [{selector: '> .go', handler() {}}]}};
        c.addEventListener('click', function () { return jQuery.event.triggered })</script>""": [
            *("Kept", *clickable("Served"))
        ],
        """<div id=d><p>Row</p></div><script>on('#d', 'gotpointercapture'); d.__reactContainer$1 = {stateNode: {current:
        {child: {type: 'p', stateNode: d.firstChild, memoizedProps: {onDoubleClick: () => open()}}}}}</script>""": (
            clickable("Row")
        ),
        "<div onclick='pick(event)'><u class=size>S</u> <u class=size>M</u></div>": clickable("S", "M"),
        "<div onclick='open()' title=Menu><i class=bar></i><i class=bar></i><i class=bar></i></div>": clickable("Menu"),
        "<table><tr id=e><td>A<td>B<td>C<td>D<td>E<td>F<td>G</table><script>on('#e', 'contextmenu')</script>": (
            clickable("| A | B | C | D | E | F | G |")
        ),
        """<div id=f></div><script>f.attachShadow({mode: 'closed'}).appendChild(Object.assign(
        document.createElement('b'), {textContent: 'Inner', onclick: () => open()}))</script>""": clickable("Inner"),
        "<style>.deck:hover > .plan {cursor: pointer}</style><div class=deck><div class=plan><b>Plan</b></div></div>": (
            clickable("Plan")
        ),
        """<ul id=g><li><span class=handle>::</span> Wash<li><span class=handle>::</span> Dry</ul>
        <script>on('#g', 'pointerdown'); on('#g', 'dragover')</script>""": [
            *('[draggable] "Wash"', "Wash", '[draggable] "Dry"', "Dry")
        ],
        "<div id=h style='height: 80px; overflow: hidden'>Bin</div><script>on('#h', 'wheel')</script>": [
            *('[scrollable] "h" by wheel', "Bin")
        ],
        "<button style='display: contents'>Flat</button><a href=/a style='display: block; height: 0'>Low</a>": [
            *('[button] "Flat"', '[link] "Low"')
        ],
        "<img usemap=#m width=90 height=40><map name=m><area href=/n coords=0,0,40,40 alt=North></map>": [
            '[link] "North"'
        ],
        """<div id=j><p>One</p><p>Two</p><ul><li>Three<li>Four</ul></div>
        <script>on('#j', 'click', (event) => open(event.target))</script>""": ["One", "Two", "- Three", "- Four"],
    })  # fmt: skip


async def test_one_thing_has_one_ref_and_a_telling_name(check):
    await check({
        "<span onclick='this.nextSibling.focus()'>Name</span><input>": ["Name", '[textbox] "Name"'],
        "<b id=a>Size</b><input aria-labelledby=a><script>on('#a', 'click')</script>": ["Size", '[textbox] "Size"'],
        "<div tabindex=0></div><span tabindex=0 data-focus-guard class=dot></span>": [],
        "<div style='cursor: pointer'><button>Go</button></div>": ['[button] "Go"'],
        "<div role=button><b onclick=0>Red</b><i class=Chip-deleteIcon onclick=0></i></div>": [
            *('[button] "Red"', *clickable("chip delete"))
        ],
        "<div role=combobox aria-label=Size>S<ul><li onclick=0>M</ul></div>": [
            *('[combobox] "Size" value="S"', *clickable("M"))
        ],
        "<div role=menuitem aria-current=page><a href=/a>Home</a></div>": ['[link] "Home" current'],
        "<div role=treeitem aria-expanded=false><i class=toggle onclick=0></i><span onclick=0>Docs</span></div>": [
            *('[treeitem] "Docs" collapsed', *clickable("toggle"))
        ],
        """<div role=grid><div role=row><div role=gridcell onclick=0>Hinge</div><div role=gridcell onclick=0>4</div>
        <div role=gridcell class=editable onclick=0>Late</div></div></div>
        <script>on('[role=gridcell]', 'click')</script>""": (
            clickable("| Hinge | 4 | @ |", "Late")
        ),
        """<button class='ui-button ui-spinner-up'><span class='ui-icon ui-icon-triangle-1-n'></span></button>
        <button><span class='ui-button-icon ui-icon ui-icon-trash'></span></button>
        <button><svg data-testid=FileCopyOutlinedIcon></svg></button>
        <button><svg><path d='M19 13H5v-2h14z'/></svg></button>
        <button><i class='fa-solid fa-2x fa-pen'></i></button><button><sl-icon name=gear></sl-icon></button>
        <sl-tooltip content=Help><button></button></sl-tooltip><button id=x1 class='btn btn-close'></button>
        <button><span role=img aria-label=plus class=anticon><svg data-icon=plus></svg></span>New</button>""": [
            f'[button] "{name}"'
            for name in ("spinner up", "trash", "file copy", "remove", "pen", "gear", "Help", "close", "New")
        ],
        """<div contenteditable aria-label=Body><span role=link>Hi</span>
        <button contenteditable=false>Pin</button></div>""": [
            *('[textbox] "Body" value="Hi Pin"', '[button] "Pin"')
        ],
    })  # fmt: skip


async def test_the_current_entry_and_text_outside_the_markup(check, site):
    await check({
        "<ul><li class=inactive><a href=/1>All</a><li class='tab is-active'><a href=/2>Open</a></ul>": [
            *('[link] "All"', '[link] "Open" current')
        ],
        "<a href=/1>1</a> <span class=current>2</span>": ['[link] "1"', "2 (current)"],
        "<a href=/4>4</a> 5 <a href=/6>6</a>": ['[link] "4"', "5 (current)", '[link] "6"'],
        "<button class='active:z-1 fill-current hover:link-active'>A</button><button class=not-selected>B</button>": [
            *('[button] "A"', '[button] "B"')
        ],
        r"""<style>.a::before {content: 'Due ' attr(data-day) ': '} .a::after {content: '\f101' / 'Late'}
        .b::before {content: '\f101'} .b::after {content: ' | '} .c::after {content: 'Tip'; opacity: 0}
        @media print {.c::before {content: 'Paper'}} .d {&::after {content: ' new'}}</style>
        <p class=a data-day=Mon>Rent</p><p class='b c'>Plain</p><p class=d>Lamp</p>""": [
            *("Due Mon: Rent Late", "Plain", "Lamp new")
        ],
        "<canvas aria-label=Chart>Up 4%<button>Zoom</button></canvas><canvas id=g>Browser too old</canvas>": [
            *('[canvas] "Chart"', "Up 4%", '[button] "Zoom" keyboard only', '[canvas] "g"')
        ],
        "<object data=/my%20bill.pdf></object><embed src=/tour.swf type=application/x-tour>": [
            *(f'[PDF "my bill.pdf" {site.url}/my%20bill.pdf]', f'[embedded "tour.swf" {site.url}/tour.swf]')
        ],
        """<style>.side {backface-visibility: hidden}</style>
        <div style='transform-style: preserve-3d; transform: rotateY(180deg)'><p class=side>Front</p>
        <p class=side style='transform: rotateY(180deg)'>Back</p></div>""": ["Back"],
        """<div class=box style='overflow: hidden'>Page
        <div style='position: absolute; top: 0; right: 0; transform: translateX(100%)'>Drawer</div></div>""": ["Page"],
    })  # fmt: skip


async def test_a_rule_that_is_added_later_is_read(pilot, visit):
    await visit("<style>p {margin: 0}</style><p>Rent</p>")
    await pilot("""eval 'document.styleSheets[0].insertRule("p::after {content: \\" paid\\"}")'""")
    assert lines(await pilot("snapshot")) == ["Rent paid"]
