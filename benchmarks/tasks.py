"""How often the agent finishes real tasks, with the model that OPENAI_BASE_URL and OPENAI_API_KEY select.

python -m benchmarks.tasks miniwob|apps|office [--jobs N] [--seed N] [TASK...]
"""

import argparse
import contextlib
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from benchmarks.app_tasks import APP_TASKS
from benchmarks.office_tasks import OFFICE_TASKS
from benchmarks.questions import serving, signed_in
from benchmarks.sites import serve
from benchmarks.tools import Pilothouse
from tests.support import apps

# Starts a seeded episode with no time limit, and hides the score from the agent.
_START_EPISODE = """Math.seedrandom({seed}); core.EPISODE_MAX_TIME = 36e5; core.startEpisodeReal();
document.getElementById("reward-display").style.display = "none"; core.cover_div.textContent = "Submitted";
core.cover_div.onclick = null; document.getElementById("query").innerText"""


@dataclass(frozen=True)
class Attempt:
    task: str
    success: bool
    steps: list[dict[str, Any]]
    approvals: int
    seconds: float
    most_calls: int | None = None  # the aim, if the task has one

    @property
    def tokens(self) -> int:
        return sum(
            step["usage"]["input_tokens"] + step["usage"]["output_tokens"] for step in self.steps if step["usage"]
        )

    @property
    def calls(self) -> int:
        """The model's replies. With one action a reply, there would be as many as there are steps."""
        return sum(step["chosen_in"] is None for step in self.steps)

    def __str__(self) -> str:
        cells = (
            "yes" if self.success else "no",
            len(self.steps),
            f"{self.calls} (aim: {self.most_calls})" if self.most_calls else self.calls,
            self.approvals,
            f"{self.tokens:,}",
            round(self.seconds),
        )
        return f"| {self.task} | {' | '.join(map(str, cells))} |"


def _work(server: Pilothouse, session_id: str, task: str) -> tuple[dict[str, Any], list[dict[str, Any]], int, float]:
    """Approves every write. A question, a stuck run or a limit ends the attempt."""
    started, approvals = time.monotonic(), 0
    reply = server.call("/v1/chat", {"session_id": session_id, "message": task})
    while "approval_id" in reply:
        approvals += 1
        server.call(f"/v1/approvals/{reply['approval_id']}", {"decision": "approve"})
        reply = server.call("/v1/chat", {"session_id": session_id})
    steps = [step for step in server.call(f"/v1/sessions/{session_id}/trace")["steps"] if step["source"] == "agent"]
    return reply, steps, approvals, time.monotonic() - started


def miniwob(server: Pilothouse, pages: str, name: str, seed: int) -> Attempt:
    """Success is the page's own reward, at its full value."""
    session_id = server.call("/v1/sandboxes", {"policy": "open"})["id"]
    server.run(f"open {pages}/miniwob/{name}.html", session_id)
    server.run("wait --load load", session_id)
    failed, task = server.run(f"eval {_START_EPISODE.format(seed=seed)}", session_id)
    if failed:
        raise SystemExit(f"{name} did not start: {task}")
    _, steps, approvals, seconds = _work(server, session_id, task)
    reward = server.run("eval WOB_RAW_REWARD_GLOBAL", session_id)[1]
    server.run("close", session_id)
    return Attempt(name, reward == "1", steps, approvals, seconds)


def application(server: Pilothouse, name: str) -> Attempt:
    """Success is what the application's database holds afterwards."""
    task = APP_TASKS[name]
    with tempfile.TemporaryDirectory() as folder, getattr(apps, task.app)(Path(folder)) as app:
        session_id = server.call("/v1/sandboxes", {})["id"]
        message = f"At {app.url}, sign in as admin with {{{{secret:password}}}}. {task.wording}"
        reply, steps, approvals, seconds = _work(server, session_id, message)
        server.run("close", session_id)
        success = app.rows(task.query) == task.rows and task.answer in reply.get("output", "")
        return Attempt(name, success, steps, approvals, seconds)


def office(server: Pilothouse, name: str) -> Attempt:
    """Starts signed in, on the front page. Success is what the application or the handed-over file holds."""
    task = OFFICE_TASKS[name]
    with serving(task.app) as (url, folder):
        task.seed(folder)
        session_id = signed_in(server, task.app, url)
        failed, output = server.run(f"open {url}{task.start}", session_id)
        if failed:
            raise SystemExit(f"{name} did not start: {output}")
        reply, steps, approvals, seconds = _work(server, session_id, task.wording)
        files = {each["name"]: server.fetch(each["url"]) for each in reply.get("files", [])}
        server.run("close", session_id)
        return Attempt(name, task.check(folder, files), steps, approvals, seconds, task.most_calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["miniwob", "apps", "office"])
    parser.add_argument("tasks", nargs="*", help="default: all")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=Path, help="a file for every attempt's steps, as JSON lines")
    options = parser.parse_intermixed_args()
    with contextlib.closing(Pilothouse()) as server, ThreadPoolExecutor(options.jobs) as pool:
        if options.suite == "apps":
            server.call("/v1/secrets", {"name": "password", "value": apps.PASSWORD, "sites": ["127.0.0.1"]})
            running = pool.map(lambda name: application(server, name), options.tasks or APP_TASKS)
        elif options.suite == "office":
            running = pool.map(lambda name: office(server, name), options.tasks or OFFICE_TASKS)
        else:
            folder = Path(str(distribution("miniwob").locate_file("miniwob/html")))
            names, pages = options.tasks or sorted(each.stem for each in folder.glob("miniwob/*.html")), serve(folder)
            running = pool.map(lambda name: miniwob(server, pages, name, options.seed), names)
        print("| Task | Success | Steps | Calls | Approvals | Tokens | Seconds |\n|---|---|--:|--:|--:|--:|--:|")
        attempts = []
        for attempt in running:
            attempts.append(attempt)
            print(attempt, flush=True)
            if options.steps:
                with options.steps.open("a") as file:
                    print(json.dumps({"task": attempt.task, "steps": attempt.steps}), file=file)
    steps, tokens = sum(len(each.steps) for each in attempts), sum(each.tokens for each in attempts)
    successes, calls = sum(each.success for each in attempts), sum(each.calls for each in attempts)
    print(f"\n{successes} of {len(attempts)} succeeded: {steps} steps, {calls} model calls, {tokens:,} tokens.")


if __name__ == "__main__":
    main()
