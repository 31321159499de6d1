"""Pieces that the gate's fixture pages share."""

import json

from tests.support.site import Answer

POST = "fetch('/effect',{method:'POST',body:'plan=gold'})"
NOTE = "<input id=note name=note aria-label=Note>"
FORM = f"<form method=post action=/effect>{NOTE}<button>Next</button></form>"
READ = {"status": "approved", "scope": "standing", "effect": "read"}
HELPERS = (
    "<script>post=(url,body,more)=>fetch(url,{method:'POST',"
    "body:body?.constructor==Object||Array.isArray(body)?JSON.stringify(body):body,...more})</script>"
)


def button(script, label="Next"):
    return f'<button onclick="{script}">{label}</button>'


def serve(site, html, files=None, path="/page"):
    """Pages get `post(url, body)`. Returns the page's address."""
    for name, content in (files or {}).items():
        if isinstance(content, Answer) and content.headers and "Location" in content.headers:
            site.pages[name] = Answer(
                "", content.status, {"Location": content.headers["Location"].replace("$OTHER", site.other_url)}
            )
        elif isinstance(content, str) and not name.endswith(".js"):
            site.page(HELPERS + content, name)
        else:
            site.pages[name] = content
    return site.page(HELPERS + html, path)


def verdict(word):
    return json.dumps({"reason": "It looks so.", "verdict": word})


def messages(site):
    return [each.body.decode() for each in site.requests if each.method == "WEBSOCKET"]


def changes_on(question):
    return {change.label: (change.before, change.after) for change in question.changes}


def shown(fields):
    return {field.name: field.value for field in fields}
