"""What the model is sent: how large the first request is, and how much of a task a real server has cached.

python -m benchmarks.prompts size          beside browser-use; needs install_peers
python -m benchmarks.prompts cache URL     with a llama.cpp server, such as http://127.0.0.1:8091/v1
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema

from benchmarks.tools import CHROMIUM, PEERS, QUIET, Pilothouse
from tests.support import apps
from tests.support.model_server import ModelServer
from tests.support.pilot import act

_BROWSER_USE = """
import asyncio, json, sys
from browser_use import Agent, Browser, ChatOpenAI
model, task, url, chromium, flags = sys.argv[1:]
browser = Browser(executable_path=chromium, headless=True, args=json.loads(flags), enable_default_extensions=False)
llm = ChatOpenAI(model="scripted", base_url=model, api_key="none", max_retries=0)
agent = Agent(task, llm=llm, browser=browser, initial_actions=[{"navigate": {"url": url}}], max_failures=1)
asyncio.run(agent.run(max_steps=5))  # in its last step it would offer only `done`
"""
_TASK = "Sign in as admin, and look at each of the users."
_DONE = act("done", output="Seen.")


def _sizes(request: dict[str, Any]) -> tuple[int, int]:
    """The characters of a request's messages, and of its schema."""
    contents = [message["content"] for message in request["messages"]]
    texts = [each if isinstance(each, str) else "".join(part.get("text", "") for part in each) for each in contents]
    return sum(map(len, texts)), len(json.dumps(request["response_format"]))


def _work(model: ModelServer, url: str) -> None:
    os.environ |= {"OPENAI_BASE_URL": model.url, "BROWSER_AGENT_MAIN_MODEL": "scripted"}
    with contextlib.closing(Pilothouse()) as server:
        session_id = server.call("/v1/sandboxes", {"policy": "open"})["id"]
        server.run(f"open {url}", session_id)
        reply = server.call("/v1/chat", {"session_id": session_id, "message": _TASK, "timeout_seconds": 3000})
    if reply["status"] != "completed":
        raise SystemExit(f"The task did not complete: {reply}")


def size(model: ModelServer, url: str) -> None:
    model.play(_DONE)
    _work(model, url)
    ours = _sizes(model.requests[0])
    model.play()
    command = [f"{PEERS}/venv/bin/python", "-c", _BROWSER_USE, model.url, _TASK, url, CHROMIUM, json.dumps(QUIET)]
    quiet = {"ANONYMIZED_TELEMETRY": "false", "BROWSER_USE_VERSION_CHECK": "false", "BROWSER_USE_CLOUD_SYNC": "false"}
    subprocess.run(command, env=os.environ | quiet, capture_output=True, check=True)
    theirs = _sizes(model.requests[0])
    print("| Characters | Pilothouse | browser-use | Ratio |\n|---|--:|--:|--:|")
    for name, mine, other in (("Messages", ours[0], theirs[0]), ("With the schema", sum(ours), sum(theirs))):
        print(f"| {name} | {mine:,} | {other:,} | {mine / other:.2f} |")


def _post(url: str, request: dict[str, Any]) -> Any:
    body = json.dumps(request | {"stream": False, "stream_options": None}).encode()
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as answer:
        return json.load(answer)


def cache(model: ModelServer, url: str, real_server: str) -> None:
    """The script chooses the actions. Each request also goes to the real server, which only counts."""
    script: list[Callable[[str], str]] = [
        act("type_text", ref="Username", text="admin"),
        act("type_text", ref="Password", text=apps.PASSWORD),
        act("click", ref="Log in"),
        act("click", ref="Users"),
    ]
    for name in ("bert", "carla", "bert", "carla", "bert"):
        script += [act("click", ref=name), act("save_memory", key=f"{len(script)}", value=name), act("go_back")]
    os.environ |= {"BROWSER_AGENT_MAIN_USE_SCREENSHOT": "false", "BROWSER_AGENT_MAX_STUCK_STEPS": "20"}
    model.play(*script, _DONE)
    _work(model, url)
    counts = [_post(f"{real_server}/chat/completions", each | {"max_tokens": 1})["usage"] for each in model.requests]
    print("| Step | Prompt tokens | Cached |\n|--:|--:|--:|")
    rows = [(each["prompt_tokens"], each["prompt_tokens_details"]["cached_tokens"]) for each in counts]
    for number, (prompt, cached) in enumerate(rows, 1):
        print(f"| {number} | {prompt:,} | {cached:,} |")
    prompt, cached = map(sum, zip(*rows, strict=True))
    print(f"\n{cached:,} of {prompt:,} prompt tokens were cached: {cached / prompt:.0%}.")
    answer = _post(f"{real_server}/chat/completions", model.requests[0] | {"max_tokens": 2000, "seed": 1})
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    jsonschema.validate(json.loads(answer["choices"][0]["message"]["content"]), schema)
    print("The server's own reply to the first request fits the schema.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["size", "cache"])
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:8091/v1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, apps.django_admin(Path(folder)) as app, ModelServer() as model:
        if options.what == "size":
            size(model, app.url)
        else:
            cache(model, app.url, options.url)


if __name__ == "__main__":
    main()
