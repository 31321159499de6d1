"""One shop page, and the ways in which it may change. Every control reports its true identity to `log`."""

import re
from dataclasses import dataclass, replace

SCRIPT = """<script>
  const log = [];
  for (const type of ["click", "input"]) addEventListener(type, (event) => {
    const who = event.composedPath().find((node) => node.dataset?.is)?.dataset.is;
    if (who && !log.includes(who)) log.push(who);
    document.title = log.join(" ");
    if (event.target.closest("button, a, [type=submit]")) event.preventDefault();
  }, true);
</script>"""
ROWS = ("Chair", "Lamp", "Table")
COMMANDS = (
    "fill [data-is=city] Oslo",
    "check [data-is=gift]",
    "click [data-is=add-Lamp]",
    "click [data-is=save]",
    "get text [data-is=total]",
)
EXPECTED = ["city", "gift", "add-Lamp", "save"]


@dataclass(frozen=True)
class Shop:
    top: str = "<nav><a href=/ data-is=home>Home</a> <input aria-label=Search data-is=search></nav>"
    billing: str = "<fieldset><legend>Billing</legend><label for=b>City</label><input id=b data-is=billing></fieldset>"
    shipping: str = (
        "<fieldset><legend>Shipping</legend><label for=s>City</label><input id=s name=shipping data-is=city></fieldset>"
    )
    gift: str = "<label><input type=checkbox id=gift name=gift data-is=gift> Gift wrap</label>"
    save: str = "<button id=save class=primary data-is=save>Save</button>"
    cancel: str = "<button type=button data-is=cancel>Cancel</button>"
    form: str = "<h2>Address</h2><form action=/address>{billing}{shipping}{gift}{save}{cancel}</form>"
    rows: tuple = ROWS
    row: str = "<tr><td>{name}<td class=price>$40<td><button class=add data-is=add-{name}>Add</button>"
    table: str = "<h2>Products</h2><table><tr><th>Name<th>Price<th>Order{rows}</table>"
    sums: str = "<dl><dt>Subtotal<dd class=sum>$38<dt>Total<dd class=sum data-is=total>$48</dl>"
    body: str = "{top}<main><h1>Shop</h1>{form}{table}{sums}</main>"
    swaps: tuple = ()

    @property
    def html(self):
        table = self.table.format(rows="".join(self.row.format(name=name) for name in self.rows))
        html = self.body.format(top=self.top, form=self.form.format(**vars(self)), table=table, sums=self.sums)
        for pattern, replacement in self.swaps:
            html, count = re.subn(pattern, replacement, html)
            assert count, pattern
        return html + SCRIPT


def shop(*swaps, **parts):
    return replace(Shop(), swaps=swaps, **parts)


NEW_IDS = r"\b(id|for)=(\w+)", r"\1=x-\g<2>9"
NEW_CLASSES = r"class=(\w+)", r"class=css-\g<1>7"
CARD = "<div class=card><h3>{name}</h3><div><span>$40</span><button data-is=add-{name}>Add</button></div></div>"
CARDS = "<h2>Products</h2><div>{rows}</div>"
NEWSLETTER = (
    "<h2>Newsletter</h2><form action=/news><label>City <input data-is=news-city></label>"
    "<label>Email <input data-is=news-email></label><button data-is=news-save>Save</button></form>"
)
WITH_NEWSLETTER = "{top}<main><h1>Shop</h1>" + NEWSLETTER + "{form}{table}{sums}</main>"

KEEPS = {
    "renamed ids": shop(NEW_IDS),
    "renamed classes": shop(NEW_CLASSES),
    "no ids, names or classes": shop((r" (class|name)=\w+| id=(save|gift)", "")),
    "ids swapped between look-alikes": shop((r"(id|for)=b\b", r"\1=t"), (r"(id|for)=s\b", r"\1=b"), (r"=t\b", "=s")),
    "rows reordered": shop(rows=ROWS[1:] + ROWS[:1]),
    "rows added, with similar names": shop(rows=("Lampshade", "Lamp-XL", *ROWS, "Bed")),
    "other rows removed": shop(rows=("Lamp",)),
    "columns reordered": shop(
        row="<tr><td><button data-is=add-{name}>Add</button><td>$40<td>{name}",
        table="<h2>Products</h2><table><tr><th>Order<th>Price<th>Name{rows}</table>",
    ),
    "values changed": shop((r"\$40", "$44"), (r"\$38", "$41")),
    "fields reordered": shop(
        form="<h2>Address</h2><form action=/address>{cancel}{gift}{shipping}{billing}{save}</form>"
    ),
    "sections reordered": shop(body="<main><h1>Shop</h1>{sums}{table}{form}</main>{top}"),
    "wrappers": shop((r"<(input|button)[^>]*>(\w+</button>)?", r"<div class=w><span>\g<0></span></div>")),
    "table turned into cards": shop(row=CARD, table=CARDS),
    "table turned into a list": shop(
        row="<li><b>{name}</b> $40 <button data-is=add-{name}>Add</button>", table="<h2>Products</h2><ul>{rows}</ul>"
    ),
    "fieldsets turned into headings": shop(("<fieldset><legend>(\\w+)</legend>", r"<h3>\1</h3>"), ("</fieldset>", "")),
    "a banner on top": shop(
        top="<div style='height:1200px'><h2>Sale!</h2><button data-is=banner>Save 20%</button></div>"
    ),
    "a cookie bar with its own Save": shop(
        top="<div role=dialog style='position:fixed;bottom:0'>Cookies <button data-is=cookies>Save</button></div>"
    ),
    "a look-alike form": shop(NEW_IDS, body=WITH_NEWSLETTER),
    "a look-alike that took the id": shop(
        ("id=save", ""), ("data-is=news-save", "id=save data-is=news-save"), body=WITH_NEWSLETTER
    ),
    "a look-alike in the header": shop(NEW_IDS, top="<header><button data-is=header>Save</button></header>"),
    "a similar button beside it": shop(NEW_IDS, cancel="<button data-is=draft>Save as draft</button>"),
    "a hidden copy": shop(cancel="<button hidden id=save data-is=hidden>Save</button>"),
    "a button turned into an input": shop(save="<input type=submit value=Save data-is=save>"),
    "a button turned into a div": shop(save="<div role=button tabindex=0 data-is=save>Save</div>"),
    "decorated labels": shop((">City<", ">CITY: *<"), (">Save<", ">💾 Save changes<")),
    "a field relabelled": shop((">City<", ">Town<")),
    "labels turned into placeholders": shop((r"<label for=\w>City</label><input", "<input placeholder=City")),
    "headings reworded": shop(
        NEW_IDS, (">Address<", ">Where to?<"), (">Products<", ">Catalogue<"), (">Shop<", ">Store<")
    ),
    "moved into a shadow root": shop(
        save="<span><template shadowrootmode=open><button data-is=save>Save</button></template></span>"
    ),
    "drawn late": shop(
        save="<span id=late></span>"
        "<script>setTimeout(() => late.innerHTML = '<button data-is=save>Save</button>', 1700)</script>"
    ),
    "totals turned into a table": shop(
        sums="<table><tr><td>Subtotal<td>$38<tr><td>Tax<td>$10<tr><td>Total<td data-is=total>$48</table>"
    ),
    "a button reworded beyond recognition": shop(save="<button data-is=save>Keep my details</button>"),
}

# Each with the number of steps that can still be taken.
LOSES = {
    "a field removed, and its twin left": (shop(shipping=""), 0),
    "a field removed, and its id reused": (shop(("id=b", "id=s"), ("for=b", "for=s"), shipping=""), 0),
    "a tick box replaced by another": (
        shop((" Gift wrap", " Donate $10"), ("name=gift data-is=gift", "data-is=donate")),
        1,
    ),
    "a row removed": (shop(rows=("Chair", "Table")), 2),
    "a row removed, and one other left": (shop(rows=("Lampshade",)), 2),
    "a card that lost its button": (
        shop(("<button data-is=add-Lamp>Add</button>", "Sold out"), row=CARD, table=CARDS, rows=ROWS[:2]),
        2,
    ),
    "a row named only in another's cell": (shop((r"\$40", "Lamp"), rows=("Chair",)), 2),
    "a row that is there twice": (shop(("add-Twin", "other"), (">Twin<", ">Lamp<"), rows=(*ROWS, "Twin")), 2),
    "a button removed": (shop(save=""), 3),
    "a button removed, and a look-alike added": (shop(save="", body=WITH_NEWSLETTER), 3),
    "a button removed, and a similar one left": (shop(save="<button id=save data-is=draft>Save as draft</button>"), 3),
    "a button that does the opposite": (shop(save="<button id=save class=primary data-is=delete>Delete</button>"), 3),
    "a button that is there twice": (
        shop(save="<button type=button data-is=other>Save</button><button type=button data-is=save>Save</button>"),
        3,
    ),
    "a value removed, and its like left": (shop(sums="<dl><dt>Subtotal<dd class=sum>$38</dl>"), 4),
}
