import asyncio
import json

import pytest

from tests.support.waiting import until

FORM = "<form method=post action=/effect><input name=a aria-label=A><button>Next</button></form>"


async def test_one_command(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page('<p>Hello' + '<p>more text' * 2000)}")
    result = await sandbox.run("snapshot")
    assert result["stdout"] == result["output"]
    assert result["stdout"].startswith("Page: Page\nURL: ")
    assert result["stdout"].count("more text") == 2000
    assert (result["success"], result["error"], result["trace_ref"]) == (True, "", None)
    failed = await sandbox.run("click #missing")
    assert (failed["exit_code"], failed["success"]) == (1, False)
    assert failed["error"] == failed["stderr"] != ""


@pytest.mark.parametrize(("stop_on_error", "exit_codes"), [(True, [0, 0, 2]), (False, [0, 0, 2, 0])])
async def test_a_batch_counts_its_failed_step(server, site, stop_on_error, exit_codes):
    sandbox = await server.sandbox()
    commands = [f"open {site.page('<p>Hi')}", "# a comment", "fly", "get title"]
    batch = await server.call(
        "POST", f"{sandbox.path}/browser/exec_batch", commands=commands, stop_on_error=stop_on_error
    )
    assert [(each["step_index"], each["exit_code"]) for each in batch["results"]] == list(enumerate(exit_codes))
    assert (batch["total_steps"], batch["completed_steps"], batch["success"]) == (4, len(exit_codes), False)


async def test_traces_and_history(server, site):
    sandbox = await server.sandbox()
    plain = await sandbox.run(f"open {site.page('<p>Hi')}")
    learned = await sandbox.run("get title", learn=True, include_trace=True, description="Title", tags=["a"])
    trace = (await server.call("GET", f"{sandbox.path}/browser/traces/{learned['trace_ref']}"))["trace"]
    assert [(step["cmd"], step["stdout"]) for step in trace["steps"]] == [("get title", "Page")]
    items = (await server.call("GET", f"{sandbox.path}/history"))["items"]
    assert [(item["execution_id"], bool(item["payload_ref"])) for item in items] == [
        (learned["execution_id"], True),
        (plain["execution_id"], False),
    ]


async def test_commands_that_come_at_once_each_run_once(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page('<button onclick=n.append(1)>Add</button><p id=n>')}")
    results = await asyncio.gather(*(sandbox.run("click button") for _ in range(6)))
    assert [each["exit_code"] for each in results] == [0] * 6
    assert await sandbox("get text #n") == "111111"
    assert len((await server.call("GET", f"{sandbox.path}/history"))["items"]) == 8


async def test_a_command_waits_for_its_approval(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page(FORM)}")
    for decision, exit_code, writes in (("deny", 3, 0), ("approve", 0, 1)):
        clicking = asyncio.create_task(sandbox.run("click button"))
        await server.decide((await server.pending(sandbox.id))["id"], decision)
        assert ((await clicking)["exit_code"], len(site.writes)) == (exit_code, writes)


async def test_a_command_that_times_out_withdraws_its_approval(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page(FORM)}")
    result = await sandbox.run("click button", timeout=4)
    assert (result["exit_code"], result["stdout"]) == (-1, "")
    (approval,) = (await server.trace(sandbox.id))["approvals"]
    await server.decide(approval["id"], "approve", 409)
    assert "Next" in await sandbox("snapshot")
    assert not site.writes


async def test_workspace_files(server):
    sandbox = await server.sandbox()
    files = f"{sandbox.path}/filesystem"
    await server.call("PUT", f"{files}/files", path="notes/é.html", content="<h1>Mine</h1>")
    assert "# Mine" in await sandbox("open /workspace/notes/é.html", "snapshot")
    content = bytes(range(256))
    await server.http.post(f"{files}/upload", files={"file": ("a.bin", content)}, data={"path": "in/"})
    assert (await server.http.get(f"{files}/download", params={"path": "/workspace/in/a.bin"})).content == content
    await server.call("GET", f"{files}/download?path=absent", 404)
    await server.call("GET", f"{files}/download?path=../../vault.key", 400)
    await server.call("PUT", f"{files}/files", 400, path="/etc/x", content="")
    await server.call("PUT", f"{files}/files", 409, path="notes", content="")
    too_large = await server.http.post(f"{files}/upload", files={"file": ("big", bytes(50 * 2**20 + 1))})
    assert (too_large.status_code, "50 MB" in too_large.text) == (413, True)


async def test_a_session_cannot_be_deleted_while_a_command_runs(server, site):
    sandbox = await server.sandbox()
    opening = asyncio.create_task(sandbox(f"open {site.url}/hang"))
    await until(lambda: site.requests)
    await server.call("DELETE", f"/v1/sessions/{sandbox.id}", 409)
    site.release.set()
    await opening
    await server.call("DELETE", f"/v1/sessions/{sandbox.id}")


async def test_delete_removes_the_workspace_and_keeps_the_trace(server):
    sandbox = await server.sandbox()
    await sandbox("screenshot a.png")
    await server.call("DELETE", sandbox.path)
    assert not (server.folder / "workspaces" / sandbox.id).exists()
    await server.call("POST", f"{sandbox.path}/browser/exec", 404, cmd="snapshot")
    assert len((await server.trace(sandbox.id))["steps"]) == 1


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("exec", {"cmd": "x" * 100_001}, 413),
        ("exec", {"cmd": "snapshot", "timeout": 301}, 400),
        ("exec", {}, 400),
        ("exec_batch", {"commands": ["reload"] * 501}, 413),
        ("exec_batch", {"commands": []}, 400),
    ],
)
async def test_limits(server, route, body, status):
    assert (await server.call("POST", f"/{route}", status, **body))["error"]["message"]


async def test_a_sandbox_needs_no_body(server):
    assert (await server.http.post("/v1/sandboxes")).status_code == 201


async def test_the_browser_cannot_reach_the_dashboard(server):
    sandbox = await server.sandbox(policy="open")
    for host in ("127.0.0.1", "localhost", "127.1", "2130706433", "app.localhost"):
        result = await sandbox.run(f"open http://{host}:{server.port}/health")
        assert (result["exit_code"], "Pilothouse itself" in result["stderr"]) == (3, True), host


async def test_a_named_profile_is_shared_at_once_and_a_plain_sandbox_is_not(server, site):
    one, two = [await server.sandbox(policy="open", profile="team") for _ in range(2)]
    apart = await server.sandbox(policy="open")
    for sandbox in (one, two, apart):
        await sandbox(f"open {site.page('<p>Hi')}")
    await one("cookies set from one", "storage local set theme dark")
    await two("cookies set also two")

    async def shared():
        names = [sorted(each["name"] for each in json.loads(await sandbox("cookies"))) for sandbox in (one, two)]
        return names == [["also", "from"]] * 2 and "dark" in await two("storage local")

    await until(shared)
    assert await apart("cookies") == "[]"


async def test_the_terminal_client(server, site):
    no_token = {"BROWSER_AGENT_API_TOKEN": ""}
    assert (await server.cli("exec", f"open {site.page('<p>Hi')}", **no_token)).returncode == 0
    title = await server.cli("exec", "--json", "get", "title", **no_token)
    assert json.loads(title.stdout)["data"]["value"] == "Page"
    wrong = await server.cli("exec", "clik x", "--timeout", "60")
    assert (wrong.returncode, wrong.stdout, "click T" in wrong.stderr) == (2, "", True)
