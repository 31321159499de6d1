"""Pilothouse and its peers behind one interface. `install_peers` fills PEERS_DIR."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any, Protocol

from websockets.sync.client import ClientConnection, connect

from agentcore.browser.chromium.finder import installed_browser
from tests.support.server import free_port

PEERS = Path(os.environ.get("PEERS_DIR", Path(tempfile.gettempdir()) / "pilothouse-peers"))
CHROMIUM = str(installed_browser())
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
QUIET += ["--disable-quic", *(["--no-sandbox"] if os.geteuid() == 0 else [])]


class Tool(Protocol):
    def run(self, command: str) -> tuple[int, str]:
        """The exit code and the output of a command in Pilothouse's language."""
        ...

    def close(self) -> None: ...


class Pilothouse:
    """A sandbox under the default policy, on a server of its own, over HTTP."""

    def __init__(self) -> None:
        self._port = free_port()
        self._folder, self._token = tempfile.TemporaryDirectory(), secrets.token_hex()
        settings = {"BROWSER_AGENT_DATA_DIR": self._folder.name, "BROWSER_AGENT_API_TOKEN": self._token}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "dashboard", "serve", "--no-open", "--port", str(self._port)],
            env=os.environ | settings | {"BROWSER_AGENT_SECURITY_MODEL": ""},
            stdout=subprocess.PIPE,
        )
        if not (self.process.stdout and self.process.stdout.readline()):
            sys.exit("The server did not start.")
        self._sandbox = self.call("/v1/sandboxes", {})["id"]

    def call(self, path: str, body: dict[str, Any] | None = None, method: str | None = None) -> Any:
        return json.loads(self.fetch(path, body, method))

    def fetch(self, path: str, body: dict[str, Any] | None = None, method: str | None = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self._token}"}
        request = urllib.request.Request(f"http://127.0.0.1:{self._port}{path}", data, headers, method=method)
        with urllib.request.urlopen(request) as response:
            return bytes(response.read())

    def run(self, command: str, session_id: str = "") -> tuple[int, str]:
        reply = self.call(f"/v1/sandboxes/{session_id or self._sandbox}/browser/exec", {"cmd": command})
        return reply["exit_code"], reply["stdout"] + reply["stderr"]

    def watch(self, frames: str = "whole") -> ClientConnection:
        address = f"ws://127.0.0.1:{self._port}/ws/sessions/{self._sandbox}/view?format={frames}"
        return connect(
            address, additional_headers={"Authorization": f"Bearer {self._token}"}, max_size=None
        ).__enter__()

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()
        self._folder.cleanup()


class AgentBrowser:
    def __init__(self) -> None:
        processor = "arm64" if os.uname().machine == "aarch64" else "x64"
        program = PEERS / f"node_modules/agent-browser/bin/agent-browser-linux-{processor}"
        self._program = [str(program), "--session", secrets.token_hex(4)]
        self._env = os.environ | {"AGENT_BROWSER_EXECUTABLE_PATH": CHROMIUM, "AGENT_BROWSER_ARGS": ",".join(QUIET)}
        self.run("set viewport 1280 900")

    def run(self, command: str) -> tuple[int, str]:
        done = subprocess.run([*self._program, *shlex.split(command)], env=self._env, capture_output=True, check=False)
        return done.returncode, (done.stdout + done.stderr).decode(errors="replace")

    def close(self) -> None:
        self.run("close")


class PlaywrightMcp:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        config = Path(self._folder.name, "config.json")
        config.write_text(json.dumps({"browser": {"launchOptions": {"args": QUIET}}}))
        flags = ["--headless", "--isolated", "--no-sandbox", "--viewport-size", "1280x900", "--snapshot-mode", "none"]
        program = ["node", str(PEERS / "node_modules/@playwright/mcp/cli.js"), "--executable-path", CHROMIUM]
        self._process = subprocess.Popen(
            [*program, *flags, "--config", str(config)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=config.parent,
        )
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _ask(self, method: str, params: dict[str, Any]) -> Any:
        self._send({"id": 1, "method": method, "params": params})
        replies = map(json.loads, self._process.stdout or [])
        return next(reply for reply in replies if "method" not in reply)["result"]

    def run(self, command: str) -> tuple[int, str]:
        arguments: dict[str, Any]
        match [word.removeprefix("@") for word in shlex.split(command)]:
            case ["open", url]:
                tool, arguments = "navigate", {"url": url}
            case ["click" | "check", ref]:
                tool, arguments = "click", {"target": ref}
            case ["fill", ref, text]:
                tool, arguments = "type", {"target": ref, "text": text}
            case ["select", ref, *values]:
                tool, arguments = "select_option", {"target": ref, "values": values}
            case ["snapshot", *_]:
                tool, arguments = "snapshot", {}
            case _:
                raise NotImplementedError(command)
        result = self._ask("tools/call", {"name": f"browser_{tool}", "arguments": arguments})
        return int(bool(result.get("isError"))), "\n".join(part.get("text", "") for part in result["content"])

    def close(self) -> None:
        self._process.communicate()
        self._folder.cleanup()
