"""`pilothouse run`: gives tasks from the terminal, prints their steps, and asks for approvals there."""

import contextlib
import json
import select
import signal
import sys
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from dashboard.cli.card import card_lines, plain_text, request_lines
from dashboard.cli.client import Client
from dashboard.presenters.tallies import tally_line

_HELP = """Type a task and press Enter. Later tasks go on in the same browser.
When the agent asks something, type your answer. Ctrl+C stops a task.
  help         this text
  exit, quit   leave; the session stays in the dashboard"""
_STOPPED = 130
_KEYBOARD_SECONDS = 0.1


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
        self._open_card: dict[str, Any] | None = None  # one that waits for two people, and can be denied meanwhile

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

    def _next_event(self) -> Any:
        while card := self._open_card:
            with contextlib.suppress(TimeoutError):
                return json.loads(self._socket.recv(_KEYBOARD_SECONDS))
            if select.select([sys.stdin], [], [], 0)[0]:
                self._answer(card, _ask("") or "")
        return json.loads(self._socket.recv())

    def _follow(self, *, stopping: bool = False) -> int:
        self._open_card = None
        while True:
            event = self._next_event()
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
                case {"type": "approval", "approval_id": closed} if self._open_card:
                    self._note_closed(closed, event)
                case {"type": "vote"}:
                    self._print(f"  {tally_line(event)}")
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
        if card.get("required", 1) > 1 and sys.stdin.isatty():  # the votes are printed as they come
            self._print("They agree in the dashboard. Type r to see the request, or n or a note to deny it.")
            self._open_card = card
            return
        while (answer := _ask(prompt) or "") == "r":
            self._answer(card, answer)
        self._answer(card, answer)

    def _note_closed(self, approval_id: str, event: dict[str, Any]) -> None:
        if self._open_card and self._open_card["approval_id"] == approval_id:
            self._open_card = None
            self._print(f"  {event['status'].capitalize()}" + (f" by {event['by']}." if event.get("by") else "."))

    def _answer(self, card: dict[str, Any], answer: str) -> None:
        if answer == "r":
            self._print("\n".join(request_lines(card)))
            return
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
