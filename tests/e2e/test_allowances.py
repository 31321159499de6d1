"""Allowances through the API of a real server."""

import base64

FORM = "<form method=post action=/effect><input id=quantity name=quantity><button>Order</button></form>"


async def test_one_yes_covers_a_files_rows_and_no_other_request(server, site):
    # The page adds a field of its own to one row's request.
    rush = "<script>onsubmit=({target})=>{if(quantity.value==9)target.action+='?rush=1'}</script>"
    url = site.page(FORM + rush)
    definition = {
        "parameters": [{"name": "quantity"}],
        "steps": [
            {"action": {"tool": "navigate", "url": url}},
            {"action": {"tool": "type_text", "ref": "#quantity", "text": "{{quantity}}"}},
            {"action": {"tool": "click", "ref": "button"}},
        ],
    }
    version = (await server.call("POST", "/v1/skills", 201, key="restock", definition=definition))["version"]
    await server.call("POST", "/v1/skills/restock/releases", 201, version=version)
    sandbox = await server.sandbox()
    file = {"name": "rows.csv", "content": base64.b64encode(b"quantity\n1\n2\n9\n3\n").decode()}
    await server.call("POST", f"{sandbox.path}/browser/skills/restock/rows", 201, file=file)
    card = await server.pending(sandbox.id)
    assert card["rows"]["count"] == 4
    await server.decide(card["id"], "approve", scope="rows")
    card = await server.pending(sandbox.id)
    assert (card["outside"]["code"], card["outside"]["field"]) == ("unlisted", "rush")
    await server.decide(card["id"], "deny")
    await server.reaches(sandbox.id, "failed")
    assert [each.body for each in site.writes] == [b"quantity=1", b"quantity=2", b"quantity=3"]
    await server.call("DELETE", "/v1/skills/restock")
