"""Two stock applications whose reads and writes look alike. Each call carries every widget's state.

`on_socket` draws itself from a socket, and its messages name no operation. `on_one_address` posts each callback to
/callback.
"""

import json
from dataclasses import dataclass, field

ITEMS = [f"{kind} {size}" for kind in ("Bolt", "Hinge") for size in range(1, 7)]
WIDGETS = """<label>Search <input id=search></label><button id=details>Show details</button>
<div role=radiogroup aria-label=Warehouse><label><input type=radio name=place value=North checked>North</label>
<label><input type=radio name=place value=South>South</label></div>
<label>Quantity <input id=quantity></label><button id=reorder>Reorder</button>
<label><input type=checkbox id=listed>Listed</label><p id=out></p>"""
STATE = """const state = (pressed) =>
  [search.value, document.querySelector('[name=place]:checked').value, quantity.value, listed.checked, pressed];
const wire = (send) => {
  onchange = ({target}) => send(target.id || 'place');
  onclick = ({target}) => { if (target.localName == 'button') send(target.id) };
};"""
ON_SOCKET = f"""<div id=app></div><script>{STATE}
const ws = new WebSocket(location.origin.replace('http', 'ws') + '/socket');
ws.onopen = () => ws.send(JSON.stringify(['', 'North', '', false, '']));
ws.onmessage = ({{data}}) => {{ app.innerHTML ||= `{WIDGETS}`; out.textContent = data }};
wire((id) => ws.send(JSON.stringify(state(['details', 'reorder'].includes(id) ? id : ''))));</script>"""
ON_ONE_ADDRESS = f"""{WIDGETS}<script>{STATE}
const send = (id) => fetch('/callback', {{method: 'POST', body: JSON.stringify({{output: 'out.children',
  changedPropIds: id ? [id + '.value'] : [], state: state(id)}})}})
  .then((r) => r.text()).then((t) => out.textContent = t);
send(''); wire(send);</script>"""


@dataclass
class Stock:
    url: str = ""
    ledger: list = field(default_factory=list)
    is_listed: bool = False

    def answer(self, search, place, quantity, listed, pressed):
        if listed != self.is_listed:
            self.is_listed = listed
            self.ledger.append("listed" if listed else "unlisted")
        if pressed == "reorder":
            self.ledger.append(f"reorder {quantity}")
        found = sum(search.lower() in item.lower() for item in ITEMS)
        return f"{found} items in {place}." + {"details": " Aisle nine.", "reorder": " Ordered."}.get(pressed, "")


def on_socket(site):
    stock = Stock(site.page(ON_SOCKET))
    site.on_message = lambda message: [stock.answer(*json.loads(message))]
    return stock


def on_one_address(site):
    stock = Stock(site.page(ON_ONE_ADDRESS))
    site.pages["/callback"] = lambda request: stock.answer(*json.loads(request.body)["state"])
    return stock
