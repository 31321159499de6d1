"""`pilothouse run`: gives tasks from the terminal, prints their steps, and asks for approvals there."""

import json
import signal
import sys
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from dashboard.cli.card import card_lines, plain_text, request_lines
from dashboard.cli.client import Client

_HELP = """Type a task and press Enter. Later tasks go on in the same browser.
When the agent asks something, type your answer. Ctrl+C stops a task.
  help         this text
  exit, quit   leave; the session stays in the dashboard"""
_STOPPED = 130


def _ask(prompt: str) -> str | None:
    """Read a line, or return None at the end of the input."""
    try:
        return input(prompt).strip()
    except EOFError:
        print()
        return None


class _Conversation:
    def __init__(self, client: Client, socket: ClientConnection, options: dict[str, str]) -> None:
        self._client = client
        self._socket = socket
        self._options = options
        self._in_thought = False
        self._announced = False

    def run_task(self, task: str) -> int:
        self._send(type="task", text=task, **self._options)
        try:
            return self._follow()
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one leaves at once
            self._send(type="stop")
            self._follow(stopping=True)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            return _STOPPED

    def _send(self, **message: str) -> None:
        self._socket.send(json.dumps(message))

    def _print(self, text: str) -> None:
        print(f"\n{text}" if self._in_thought else text, flush=True)
        self._in_thought = False

    def _follow(self, *, stopping: bool = False) -> int:
        while True:
            event = json.loads(self._socket.recv())
            if "session_id" in event and not self._announced:
                self._announced = True
                self._print(f"Watch at {self._client.url}/sessions/{event['session_id']}")
            match event:
                case {"type": "thought", "text": text}:
                    print(text, end="", flush=True)
                    self._in_thought = True
                case {"type": "step", "summary": summary, "exit_code": failed, "result": result}:
                    self._print(f"  {'✗' if failed else '→'} {summary}" + (f"\n    {result}" if failed else ""))
                case {"type": "approval", "status": "pending"} if not stopping:
                    self._decide(event)
                case {"type": "notice", "text": text} | {"type": "result", "output": text}:
                    self._print(text)
                case {"type": "error", "message": text}:
                    print(text, file=sys.stderr)
                    return 1
                case {"type": "state", "state": "completed"}:
                    return 0
                case {"type": "state", "state": "waiting" | "paused" as state, "reason": reason} if not stopping:
                    self._print(plain_text(reason) if state == "waiting" else reason)
                    if (answer := _ask("Your answer: " if state == "waiting" else "Enter to continue: ")) is None:
                        return 1
                    self._send(**({"type": "message", "text": answer} if answer else {"type": "resume"}))
                case {"type": "state", "state": "failed" | "stopped" | "interrupted" | "closed", "reason": reason}:
                    self._print(reason)
                    return 1

    def _decide(self, card: dict[str, Any]) -> None:
        self._print("\n".join(card_lines(card)))
        if card.get("abridged"):
            link = f"{self._client.url}/approvals/{card['approval_id']}/card"
            self._print(f"  This card is too large to be whole here: {link}")
        prompt = "Approve? y, r to see the request, or anything else to deny with that as the note: "
        while (answer := _ask(prompt) or "") == "r":
            self._print("\n".join(request_lines(card)))
        approved = answer.lower() in ("y", "yes")
        note = "" if approved or answer.lower() in ("n", "no") else answer
        body = {"decision": "approve" if approved else "deny", "note": note}
        status, reply = self._client.post(f"/v1/approvals/{card['approval_id']}", body)
        if status != 200:
            self._print(reply["detail"] + (" The run waits for a decision in the dashboard." if status == 403 else ""))


def run_tasks(client: Client, task: str | None, options: dict[str, str]) -> int:
    address = client.url.replace("http", "ws", 1) + "/ws/agent"
    try:
        with connect(address, additional_headers=client.headers, proxy=None, max_size=None, max_queue=None) as socket:
            conversation = _Conversation(client, socket, options)
            if task:
                return conversation.run_task(task)
            print('Pilothouse. Type a task, or "help".')
            while (line := _ask("> ")) not in (None, "exit", "quit"):
                if line == "help":
                    print(_HELP)
                elif line:
                    conversation.run_task(line)
            return 0
    except KeyboardInterrupt:
        return _STOPPED
    except (OSError, WebSocketException) as error:
        sys.exit(client.explain_silence(error))
