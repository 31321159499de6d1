"""Lists that a script draws, built as widget libraries build them."""

# Makes a list of `names` for an opener. `how` changes the parts in which libraries differ.
LISTS = """<style>[role=combobox] {display:block;width:200px;min-height:20px;border:1px solid} .row {cursor:pointer}
  .popup {position:fixed;left:300px;top:0;width:200px;background:#fff} .veil {position:fixed;inset:0}</style><script>
  function list(id, names, how = {}) {
    const [popup, chosen] = [document.createElement("div"), new Set()];
    const kind = how.bare ? "class=row" : "role=option";
    const rows = (shown) => shown.map((name) => `<div ${kind}>${name}</div>`).join("");
    const close = () => popup.remove();
    addEventListener("click", ({target}) => {
      if (target.id === id && !popup.isConnected) {
        popup.innerHTML = `${how.veil ? "<div class=veil></div>" : ""}<div class=popup>${how.before ?? ""}
          <div class=rows>${rows(how.late ? [] : names)}</div></div>`;
        document.body.append(popup);
      } else if (!popup.isConnected) return;
      else if (target.matches(".veil, h1") || (target.id === id && !how.late)) close();
      else if (target.matches(".rows > *")) {
        if (!how.many) chosen.clear();
        chosen.add(target.firstChild.data);
        const opener = document.getElementById(id);
        opener.textContent = opener.value = [...chosen].join(", ");
        if (how.redraws) opener.replaceWith(opener.cloneNode(true));
        if (!how.stays) close();
        how.then?.(target.firstChild.data);
      }
    });
    popup.oninput = ({target}) => {
      const shown = popup.querySelector(".rows");
      Object.assign(shown, {role: "listbox", innerHTML: "Searching"});
      const found = names.filter((name) => name.split(" ")[0].includes(target.value));
      setTimeout(() => (shown.innerHTML = rows(found)), 30);
    };
  }
  const days = ["Mon", "Tue", "Wed"]</script>"""


async def test_several_values_are_chosen_and_the_list_is_closed(pilot, show):
    await show(f"""{LISTS}<div role=combobox id=veiled></div><div role=combobox id=closing></div>
        <div role=combobox id=single></div><div role=combobox id=filter></div><p id=chips></p><script>
        list("veiled", days, {{many: true, stays: true, veil: true}});
        list("closing", days, {{many: true, bare: true, redraws: true,
          then: (day) => (chips.innerHTML += `<button>Remove ${{day}}</button>`)}});
        list("single", days);
        list("filter", days, {{many: true, stays: true, before: "<button>Apply</button>"}})</script>""")
    assert await pilot("select #closing Mon Wed", "get text #closing") == "Mon, Wed"
    assert 'Chosen before that: "Mon", "Tue".' in await pilot.fails("select #veiled Mon Tue Sun")
    assert 'takes one option. It now holds "Tue"' in await pilot.fails("select #single Mon Tue")
    assert await pilot("get count .popup") == "0"
    assert 'click "Apply" to finish' in await pilot("select #filter Mon Tue")


async def test_a_list_in_a_dialog_is_closed_and_the_dialog_is_not(pilot, show):
    await show("""<dialog id=box><button>Close</button>
        <input role=combobox aria-controls=days onfocus="days.hidden = false"
          onblur="days.hidden = true"><div id=days role=listbox hidden onmousedown="return false"
          onclick="say(event.target.innerText)"><p role=option>Mon<p role=option>Tue</div></dialog>
        <script>box.showModal()</script>""")
    assert await pilot("select input Mon Tue", "get text #log") == "Mon;Tue;"
    assert [await pilot(f"is visible {each}") for each in ("#days", "#box")] == ["false", "true"]


async def test_search_boxes_read_only_openers_and_drawn_selects(pilot, show):
    await show(f"""{LISTS}<div role=combobox id=town></div><input role=combobox readonly id=plan>
        <p><select hidden><option>Mon<option value=2>Tue</select><span role=combobox id=drawn>Mon</span></p><script>
        list("town", ["Hull (East Riding)", "York"], {{late: true, before: "<input>"}});
        list("plan", ["Free<br>No support", "Pro<br>All of it"]);
        list("drawn", days, {{then: (day) => (drawn.previousSibling.selectedIndex = days.indexOf(day))}})</script>""")
    assert await pilot("select #town 'Hull (East Riding)'", "get text #town") == "Hull (East Riding)"
    assert 'The options: "Free No support"' in await pilot.fails("select #plan Gold")
    assert await pilot("select #plan Pro", "get value #plan") == "Pro"
    assert await pilot("select select 2", "get text #drawn") == "Tue"


async def test_a_list_that_moves_by_wheel_and_has_stand_ins_for_its_options(show, said):
    await show("""<input role=combobox readonly aria-controls=spoken onclick="popup.hidden = !popup.hidden">
        <div id=popup hidden><div id=spoken role=listbox style="width:0;height:0;overflow:hidden"><p role=option>1</div>
          <div id=pane style="height:200px;overflow:hidden" onclick="say(event.target.innerText); popup.hidden = true"
            onwheel="draw(event.deltaY)"></div></div><p style="height:3000px"></p><script>let first = 10;
        function draw(by) {
          first = Math.max(0, Math.min(90, first + Math.round(by / 20)));
          const row = (_, at) => `<div style="cursor:pointer;height:20px">Bin ${first + at}</div>`;
          pane.innerHTML = Array.from({length: 10}, row).join("");
        }
        draw(0)</script>""")
    assert await said("select input 'Bin 25'", "eval say(scrollY)") == ["Bin 25", "0"]
