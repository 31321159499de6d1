import pytest

from tests.support.model_server import Failure
from tests.support.pilot import act
from tests.support.server import free_port

DONE = act("done", output="Ordered.")


@pytest.mark.parametrize(("typed", "writes"), [("y\n", 1), ("wrong lamp\n", 0), ("", 0)])
async def test_run_asks_for_approval_in_the_terminal(server, model, site, ordering, typed, writes):
    task, steps = ordering
    model.play(*steps, DONE)
    done = await server.cli("run", task, typed=typed)
    assert (done.returncode, len(site.writes)) == (0, writes)
    for shown in ("Thinking about click.", f"POST {site.url}/effect", "Item: (empty) → lamp", "Ordered."):
        assert shown in done.stdout
    assert ("wrong lamp" in model.last_prompt) == ("wrong" in typed)


async def test_run_alone_is_a_prompt(server, model):
    model.play(act("ask_user", question="Which colour?"), DONE, act("done", output="Again."))
    done = await server.cli("run", typed="help\nPick a lamp\nOchre\nOnce more\nquit\nnever read\n")
    assert done.returncode == 0
    assert all(shown in done.stdout for shown in ("exit, quit", "Which colour?", "Ordered.", "Again."))
    assert "User: Ochre" in model.last_prompt


async def test_run_fails_with_the_cause(server, model):
    model.play(Failure(401))
    done = await server.cli("run", "Go")
    assert (done.returncode, "rejected the API key" in done.stdout) == (1, True)
    absent = await server.cli("run", "Go", "--url", f"http://127.0.0.1:{free_port()}")
    assert (absent.returncode, "No server answers" in absent.stderr) == (1, True)


async def test_doctor(server, model, tmp_path):
    model.play(DONE)
    healthy = await server.cli("doctor")
    assert (healthy.returncode, healthy.stdout.count("ok  ")) == (0, 6)
    assert all(fact in healthy.stdout for fact in ("takes pictures", "Context:", "Price"))

    model.play(Failure(404, "no such model"))
    (tmp_path / "pilothouse.sqlite3").write_bytes(b"not a database" * 100)
    (tmp_path / "pictures").touch()
    nobody = f"http://127.0.0.1:{free_port()}"
    faults = {"DATA_DIR": str(tmp_path), "CDP_URL": nobody, "MAX_CSOT": "5"}
    ill = await server.cli("doctor", **{f"BROWSER_AGENT_{name}": value for name, value in faults.items()})
    assert (ill.returncode, ill.stdout.count("FAIL")) == (1, 5)
    assert all(
        cure in ill.stdout for cure in ("from a backup", "CDP_URL", "Check Settings", "MAX_COST?", "permissions")
    )
