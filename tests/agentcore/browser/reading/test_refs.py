import json
import random
import re

import pytest

LAYOUTS = {
    "list": ("ul", "<li><span>NAME</span> <button>Remove</button></li>"),
    "table": ("table", "<tr><td>NAME</td><td>In stock</td><td><button>Remove</button></td></tr>"),
    "cards": ("div", "<div><div><button>Remove</button></div><h3>NAME</h3><p>In stock</p></div>"),
    "links": ("div", "<div><a href=/NAME>NAME</a><button>Remove</button></div>"),
    "flat-leading": ("div", "<button>Remove</button><h3>NAME</h3>"),
    "flat": ("div", "<b>NAME</b><button>Remove</button>"),
}
NAMES = ["Apples", "Barley", "Cocoa", "Dates", "Eggs", "Figs", "Ginger", "Honey", "Jam", "Kale", "Lentils", "Oats"]
CHANGES = ["rebuild", "reorder", "insert", "remove", "wrap", "recycle", "reload"]
SHOP = """<h1>Shop</h1><main id=shop></main><script>
const [tag, template] = LAYOUT;
const buttons = () => [...shop.querySelectorAll("button")];
let names = [], rows = new Map();
function nodesOf(name) {
  const holder = document.createElement("template");
  holder.innerHTML = template.replaceAll("NAME", name);
  return [...holder.content.childNodes];
}
function change(how, next) {
  if (how === "wrap") return shop.appendChild(document.createElement("div")).append(shop.firstChild);
  if (how === "recycle") {
    rows = new Map(names.map((old, index) => {
      for (const top of rows.get(old)) for (const node of [top, ...top.querySelectorAll("*")]) {
        if (!node.children.length && node.textContent === old) node.textContent = next[index];
        if (node.href) node.setAttribute("href", `/${next[index]}`);
      }
      return [next[index], rows.get(old)];
    }));
  } else {
    if (how === "rebuild") rows.clear();
    rows = new Map(next.map((name) => [name, rows.get(name) ?? nodesOf(name)]));
    shop.replaceChildren(document.createElement(tag));
    shop.firstChild.append(...[...rows.values()].flat());
  }
  names = next;
}
onclick = ({target}) => (document.title = names[buttons().indexOf(target)]);
</script>"""


def changed(names, how, chance):
    unused = [name for name in NAMES if name not in names]
    if how == "insert" and unused:
        at = chance.randint(0, len(names))
        return [*names[:at], chance.choice(unused), *names[at:]]
    if how == "remove" and len(names) > 1:
        gone = chance.choice(names)
        return [name for name in names if name != gone]
    if how == "recycle":
        return chance.sample([*names, *unused[:1]], len(names))
    return chance.sample(names, len(names)) if how == "reorder" else names


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
async def test_a_ref_acts_on_its_own_record_or_fails(pilot, visit, layout, seed):
    chance = random.Random(f"{layout} {seed}")
    names, kept = chance.sample(NAMES, [1, 2, 5][seed]), {}
    await visit(SHOP.replace("LAYOUT", json.dumps(LAYOUTS[layout])))
    for how in ["rebuild", *chance.sample(CHANGES * 2, len(CHANGES) * 2)]:
        names = changed(names, how, chance)
        if how == "reload":
            await pilot("reload")
        await pilot(f"eval change('{how}', {json.dumps(names)})")
        for ref, name in chance.sample(sorted(kept.items()), min(3, len(kept))):
            result = await pilot.run(f"click {ref}")
            if name in names:
                assert (result.stderr, await pilot("get title")) == ("", name), how
            else:
                assert "new snapshot" in result.stderr, f"{how}: {name} is gone"
        if not kept or chance.random() < 0.4:
            refs = re.findall(r"^(@e\w+) \[button\]", await pilot("snapshot"), re.MULTILINE)
            for ref, name in zip(refs, names, strict=True):
                assert kept.setdefault(ref, name) == name, how


async def test_a_ref_survives_its_own_value_and_a_changing_age(pilot, visit):
    await visit("""<ul><li>Tea <i id=age>2 minutes ago</i> <input aria-label=Count></li>
        <li>Jam <i>1 hour ago</i> <input aria-label=Count></li></ul>""")
    ref = await pilot.ref("Count")
    await pilot(f"fill {ref} 3", "eval age.textContent = '3 minutes ago'")
    assert await pilot.ref("Count") == ref


async def test_a_ref_survives_a_new_total_in_its_row(pilot, visit):
    row = '<li>{} <b>0</b> <button onclick="this.previousElementSibling.textContent++">Add</button></li>'
    await visit(f"<ul>{row.format('Tea')}{row.format('Jam')}</ul>")
    ref = await pilot.ref("Add#2")
    assert "Jam 3" in await pilot(*[f"click {ref}"] * 3, "snapshot")


async def test_a_ref_whose_record_is_doubled_is_ambiguous(pilot, visit):
    await visit("<ul id=list><li>Tea <button>Remove</button></li><li>Jam <button>Remove</button></li></ul>")
    ref = await pilot.ref("Remove")
    await pilot("eval list.innerHTML += list.innerHTML")
    assert "fits 2 elements. Take a new snapshot" in await pilot.fails(f"click {ref}")


async def test_twins_are_told_apart_only_while_they_last(pilot, visit):
    await visit(f"<p id=p>{'<button onclick=this.remove()>Same</button>' * 3}")
    ref = await pilot.ref("Same#2")
    await pilot(f"click {ref}")
    assert "new snapshot" in await pilot.fails(f"click {ref}")


@pytest.mark.parametrize("other", ["/orders/2", "/orders/1?id=2"])
async def test_a_ref_does_not_act_on_the_page_of_another_record(pilot, site, other):
    site.page("<button>Cancel order</button>", "/orders/2")
    await pilot(f"open {site.page('<button>Cancel order</button>', '/orders/1')}")
    ref = await pilot.ref("Cancel order")
    await pilot(f"open {site.url}{other}")
    assert "new snapshot" in await pilot.fails(f"click {ref}")


async def test_a_ref_does_not_act_in_a_dialog_about_another_record(pilot, visit):
    await visit("<div role=dialog><h2>Confirm</h2><p id=what>Delete Tea?</p><button>Yes</button></div>")
    ref = await pilot.ref("Yes")
    await pilot("eval what.textContent = 'Delete Jam?'")
    assert "new snapshot" in await pilot.fails(f"click {ref}")


# Look-alikes whose text shows a value: a template, the values, and the promise.
# "stays": each snapshot shows the same ref. "in place": the last snapshot's ref works.
# "is safe": it may fail instead. "one by one": the same if values change singly; more look like reordered records.
NUMBERS, WORDS = ["3", "5", "7", "120"], ["Draft", "Sent", "Paid"]
HANDLE = "<div><span class=ui-slider-handle tabindex=0 data-n=N style='display:block;height:9px'></span></div>"
VALUED = [
    (f"{HANDLE}<div>VALUE</div>", NUMBERS, "stays"),
    ("<input type=range data-n=N><span>VALUE</span>", NUMBERS, "stays"),
    ("<div><b>NAME</b><input type=range aria-label=Level data-n=N><i>VALUE</i></div>", NUMBERS, "stays"),
    ("<p role=slider tabindex=0 aria-label='Level VALUE' aria-valuenow=VALUE data-n=N>NAME</p>", NUMBERS, "in place"),
    ("<b>NAME</b><i>VALUE</i><button data-n=N>Add</button>", NUMBERS[:3], "in place"),
    ("<b>NAME</b><i>VALUE</i><button data-n=N>Send</button>", WORDS, "is safe"),
    ("<div><button data-n=N>Add</button><i>Count: VALUE</i></div>", NUMBERS[:3], "is safe"),
    ("<li>VALUE <button data-n=N>Switch</button></li>", ["On", "Off"], "is safe"),
    ("<b>NAME</b><button data-n=N>VALUE</button>", ["Show", "Hide", "Pin"], "one by one"),
    ("<div><i>VALUE</i><button data-n=N>Next</button></div>", WORDS, "one by one"),
    ("<button data-n=N>VALUE</button>", NUMBERS, "one by one"),
]
PANEL = """<h1>Panel</h1><main id=panel></main><script>
function update(node, wanted) {
  if (node.data !== undefined) return (node.data = wanted.data);
  for (const {name, value} of wanted.attributes) node.setAttribute(name, value);
  node.childNodes.forEach((child, at) => update(child, wanted.childNodes[at]));
}
function draw(html, anew) {
  const wanted = Object.assign(panel.cloneNode(), {innerHTML: html});
  if (anew) panel.replaceWith(wanted);
  else update(panel, wanted);
}
</script>"""


@pytest.mark.parametrize("seed", range(2))
async def test_a_ref_stays_on_its_control_or_fails_when_values_change(pilot, visit, seed):
    await visit(PANEL)
    for template, choices, promise in VALUED:
        chance, count, kept, refs = random.Random(f"{template} {seed}"), 2 + seed, {}, []
        values = [choices[n % len(choices)] for n in range(count)]
        await pilot(f"eval history.replaceState(null, '', '/{chance.random()}')")
        for step in range(7):
            if step and (promise == "one by one" or chance.random() < 0.5):
                values[chance.randrange(count)] = chance.choice(choices)
            elif step:
                values = [*values[1:], values[0]]
            parts = (template.replace("NAME", NAMES[n]).replace("=N", f"={n}") for n in range(count))
            html = "".join(part.replace("VALUE", value) for part, value in zip(parts, values, strict=True))
            await pilot(f"eval draw({json.dumps(html)}, {json.dumps(not step)})")
            for ref, n in chance.sample(sorted(kept.items()), min(2, len(kept))):
                result = await pilot.run(f"get attr {ref} data-n")
                may_fail = promise in ("is safe", "one by one") or ref not in refs
                refused = may_fail and "new snapshot" in result.stderr
                assert refused or result.stdout == str(n), f"{template}: {values} {result.stderr}"
            if not step or chance.random() < 0.6:
                refs = re.findall(r"^@e\w+", await pilot("snapshot -i"), re.MULTILINE)
                assert [kept.setdefault(ref, n) for n, ref in enumerate(refs)] == [*range(count)], template
                assert promise != "stays" or len(kept) == count, template


async def test_a_ref_does_not_follow_a_value_through_a_redraw(pilot, visit):
    await visit(PANEL)
    for template, values in [
        (f"{HANDLE}<div>VALUE</div>", "57"),
        ("<b>NAME</b><i>VALUE</i><button data-n=N>Send</button>", WORDS[:2]),
        ("<div><button data-n=N>Add</button><i>VALUE</i></div>", "57"),
        ("<b>NAME</b><button data-n=N>VALUE</button>", ["Show", "Hide"]),
    ]:
        parts = [template.replace("NAME", NAMES[n]).replace("=N", f"={n}") for n in (0, 1)]
        first, swapped = (
            json.dumps("".join(part.replace("VALUE", value) for part, value in zip(parts, order, strict=True)))
            for order in (values, values[::-1])
        )
        ref = re.findall(r"^@e\w+", await pilot(f"eval draw({first}, true)", "snapshot -i"), re.MULTILINE)[0]
        assert await pilot(f"eval draw({first}, true)", f"get attr {ref} data-n") == "0"
        assert ref not in await pilot(f"eval draw({swapped}, true)", "snapshot -i"), template
        assert "new snapshot" in await pilot.fails(f"get attr {ref} data-n")


async def test_a_ref_follows_the_text_after_it_in_a_list_under_a_title(pilot, visit):
    await visit(PANEL)
    rows = [f"<button data-n={name}>Remove</button>{name}<br>" for name in NAMES[:3]]
    await pilot(f"eval draw('<h2>Basket</h2>{''.join(rows)}', true)")
    ref = await pilot.ref("Remove#2")
    await pilot(f"eval draw('<h2>Basket</h2>{''.join(reversed(rows[1:]))}', true)")
    assert await pilot(f"get attr {ref} data-n") == NAMES[1]


async def test_the_headers_of_an_accordion_keep_their_refs(pilot, visit):
    flip = "onclick='this.ariaExpanded = !(this.nextElementSibling.hidden ^= 1)' aria-expanded=false"
    await visit(f"""<div>Choose a section<div><h3 role=tab {flip}>Fees</h3><p hidden>Ten a year</p>
        <button {flip}>Hours</button><p hidden>Nine to five</p></div></div>
        <ul><li><button {flip}>Parking</button><p hidden>In yard 101</p></li></ul>
        <article><details><summary>Returns</summary>Within a month</details></article>""")
    refs = re.findall(r"^@e\w+", await pilot("snapshot -i"), re.MULTILINE)
    for ref in refs:
        opened = await pilot(f"click {ref}", "snapshot -i")
        assert re.findall(r"^@e\w+", opened, re.MULTILINE) == refs
    assert opened.count("expanded") == 4
