"""Widgets as libraries build them, on which an action could do something other than what it reports."""

import re

import pytest

RECYCLING = """<div id=pane style="height:150px;overflow:auto"><div id=all style="height:30000px;position:relative">
  </div></div><script>
  const rows = [...Array(6)].map(() => all.appendChild(document.createElement("div")));
  for (const row of rows) row.innerHTML = "<b></b> <button onclick='say(this.parentNode.firstChild.innerText)'>Del";
  (pane.onscroll = () => rows.forEach((row, at) => {
    const number = Math.floor(pane.scrollTop / 30) + at;
    row.style = `position:absolute;top:${number * 30}px`;
    row.firstChild.textContent = `User ${number}`;
  }))()</script>"""
GUESTS = """<div id=list></div><button onclick="names.reverse(); draw()">Sort</button><script>
  const names = ["Ann", "Bob", "Cy"];
  function draw() {
    const row = (name, at) => `<div>Guest ${at} <input><button onclick="say('${name}')">Del</div>`;
    list.innerHTML = names.map(row).join("");
    list.querySelectorAll("input").forEach((field, at) => (field.value = names[at]));
  }
  draw()</script>"""


def refs(snapshot, what):
    return re.findall(rf"^(@e\w+) {re.escape(what)}", snapshot, re.MULTILINE)


async def test_a_row_that_is_recycled_by_scrolling_to_it(show, said):
    last = refs(await show(RECYCLING), '[button] "Del"')[5]
    assert await said(f"click {last}") == ["User 5"]


async def test_rows_that_differ_only_in_what_was_typed(pilot, show, said):
    page = await show(GUESTS)
    (first, second, _), (sort,) = refs(page, '[button] "Del"'), refs(page, '[button] "Sort"')
    assert await said(f"fill {refs(page, '[textbox]')[1]} Bea", f"click {second}", f"click {sort}") == ["Bob"]
    assert "another row" in await pilot.fails(f"click {first}")


async def test_a_click_avoids_the_controls_inside_its_target(pilot, show, said):
    leaves = "".join(f"<li role=treeitem>File {number}" for number in range(9))
    await show(f"""<ul role=tree><li role=treeitem onclick="say(event.target.closest('li').firstChild.data)">Docs<ul
          role=group>{leaves}</ul></ul>
        <div style=cursor:pointer onclick="say('card')"><div>Invoice</div>
          <div style=height:40px onclick="event.stopPropagation(); say('deleted')">Delete</div></div>
        <div role=button aria-label=Full><a href=#a style=display:block><img alt=One></a></div>
        <div role=button aria-label=Two>{"<button style=display:block;width:100%></button>" * 2}
          <span style="position:absolute;left:-99px">Words</span></div>""")
    assert await said("click {Docs}", "click {Invoice}") == ["Docs", "card"]
    assert "Other controls fill" in await pilot.fails("click {Two}")


async def test_targets_that_take_some_reaching(show, said):
    await show("""<div style="width:400px;overflow:auto"><table width=1400><tr><td width=700>
          <td><button onclick="say('cell')">Edit</button><td width=500>
          <td style="position:sticky;right:0;background:#fff;width:120px">Actions</table></div>
        <svg><path d="M10 10 L200 10" stroke=blue stroke-width=10 onclick="say('line')" aria-label=Edge /></svg>
        <div style="width:400px;overflow:auto"><iframe width=2500
          srcdoc="<button style=margin-left:1800px onclick=parent.log.append('frame;')>Far"></iframe></div>""")
    assert await said("click {Edit}", "click {Edge}", "click {Far}") == ["cell", "line", "frame"]


async def test_text_that_loses_its_meaning_is_not_taken(pilot, show, said):
    await show("""<input id=digits oninput="value = value.replace(/\\D/g, '')"><input id=number type=number>
        <input id=letters oninput="value = value.replace(/[^a-z]/g, '')"><input id=tags onkeydown="say(event.key)">
        <input id=country onkeyup="if (value == 'Niger' && event.key != 'Delete')
          { value = 'Nigeria'; setSelectionRange(5, 7) }">""")
    for command in ("fill #digits 12,50", "type #digits 1.5", "fill #number 1,5", "fill #letters a@b.de"):
        assert "did not take" in await pilot.fails(command)
    assert await pilot("fill #digits 1,250", "get value #digits") == "1250"
    assert await pilot("fill #country Niger", "get value #country") == "Niger"
    assert await said("fill #tags ''") == []


async def test_code_boxes_that_are_full_and_a_slider_for_left_and_right(pilot, visit):
    await visit(f"""<div oninput="event.target.nextElementSibling?.focus()">{"<input maxlength=1 value=0>" * 3}</div>
        <div role=slider tabindex=0 aria-label=Level aria-valuenow=2 style=height:20px
          onkeydown="this.ariaValueNow -= ({{ArrowRight: -1, ArrowLeft: 1}})[event.key] ?? 0"></div>""")
    page = await pilot("fill input:first-child 987", "fill {Level} 5", "snapshot")
    assert re.findall(r'value="(\d)"', page) == ["9", "8", "7", "5"]


async def test_a_choice_that_the_page_does_not_keep(pilot, visit):
    page = await visit("""<select aria-label=Role onchange="setTimeout(() => (this.value = 'User'), 100)">
          <option>User<option>Admin<option hidden>Root</select>
        <button role=combobox aria-label=Plan aria-controls=plans onclick="plans.hidden = false">Free</button>
        <ul role=listbox id=plans hidden onclick="hidden = true"><li role=option>Free<li role=option>Pro</ul>
        <div inert><select aria-label=Off><option>a<option>b</select></div>""")
    assert "Root" not in page
    assert '"Off" value="a" inert' in page
    assert "earlier choice" in await pilot.fails("select {Role} Admin")
    assert "disabled" in await pilot.fails("select {Role} Root")
    assert "did not take it" in await pilot.fails("select {Plan} Pro")
    assert "disabled" in await pilot.fails("select {Off} b")


async def test_a_mixed_box_and_one_in_a_shadow_root(pilot, visit):
    await visit("""<input type=checkbox aria-label=All id=all><script>all.indeterminate = true</script>
        <p id=host><template shadowrootmode=open><input type=checkbox aria-label=Agree></template></p>""")
    page = await pilot("uncheck {All}", "check #host", "snapshot")
    assert '"All" unchecked' in page
    assert '"Agree" checked' in page


@pytest.mark.parametrize(
    "work",
    [
        """const {port1, port2} = new MessageChannel(), end = performance.now() + 200;
           port1.onmessage = () => (performance.now() < end ? port2.postMessage(0) : say('done'));
           port2.postMessage(0)""",
        "scheduler.postTask(() => say('done'), {delay: 200})",
    ],
    ids=["messages", "task"],
)
async def test_work_that_is_sliced_is_waited_for(show, said, work):
    await show(f'<button onclick="{work}">Go</button>')
    assert await said("click button") == ["done"]


async def test_a_snapshot_reads_as_a_person_would(visit):
    page = await visit("""<p>$19<sup>99</sup> <del>$20</del> <span style=margin-right:20px>1</span><span>25</span>
          <b>4</b><b>2</b>
        <div style="max-height:0;overflow:hidden;border:1px solid">Closed <button>Ghost</button></div>
        <div style="height:0;overflow:hidden">Folded<div style="position:fixed;bottom:0"><button>Accept</div></div>
        <p style="position:relative;height:40px"><input aria-label=Code style="position:absolute;inset:0;opacity:0">
        <div id=root>Rendered</div>
        <script>for (const type of ["click", "drop", "gotpointercapture"]) root.addEventListener(type, Date)
        </script>""")
    lines = [re.sub(r"^@e\w+ ", "", line) for line in page.splitlines()[2:]]
    assert lines == ["$19^99 ~~$20~~ 1 25 42", '[button] "Accept"', '[textbox] "Code"', "Rendered"]


async def test_the_far_left_of_a_page_that_reads_from_the_right(visit):
    assert '"Far"' in await visit("""<body dir=rtl><div style="width:3000px;position:relative">
        <button style="position:absolute;left:0">Far</button></div>""")
