"""A run that is brought to a chosen moment, and what must hold after whatever then goes wrong."""

import asyncio
import contextlib
import json

from websockets.exceptions import WebSocketException

from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.site import Answer
from tests.support.waiting import until

DONE = act("done", output="Done.")
MOMENTS = ("thinking", "asking", "sending")


class Order:
    """It signs in, remembers a colour and fills in a form. A viewer follows it, and a caller waits for it."""

    def __init__(self, server, model, site):
        self.server, self.model, self.site = server, model, site
        self.shown = []
        self.approval_id = self.caller = None
        self.url = site.page("<form method=post action=/hang><input name=item aria-label=Item><button>Next</button>")
        site.pages["/in"] = Answer("", 302, {"Location": "/page", "Set-Cookie": "sid=crumb"})
        self.thought = Slow(act("click", ref="Next"), after="Thinking")

    async def __aenter__(self):
        return self

    async def __aexit__(self, *error):
        self.thought.go_on.set()
        for task in filter(None, (self._viewer, self.caller)):
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def bring_to(self, moment, login_is_saved):
        """`thinking` is in mid-step, `asking` holds the write, and `sending` has sent it and awaits the answer."""
        first = act("save_memory", key="colour", value="ochre"), act("navigate", url=f"{self.site.url}/in")
        self.model.play(*first, act("type_text", ref="Item", text="lamp"), self.thought, DONE)
        started = await self.server.chat(
            "timeout", message=f"Order at {self.site.url}.", profile=f"p{self.site.server_port}", timeout_seconds=0.05
        )
        self.id = started["session_id"]
        self._viewer = asyncio.create_task(self._view())
        await until(lambda: self.thought.reached.is_set() and login_is_saved(self.id), 60)
        await until(lambda: sum(event["type"] == "step" for event in self.shown) == 3)
        if moment != "thinking":
            self.thought.go_on.set()
            self.approval_id = (await self.server.chat("needs_input", session_id=self.id))["approval_id"]
        if moment == "sending":
            await self.server.decide(self.approval_id, "approve")
            await until(lambda: self.site.writes)

    def wait_for_it(self, server):
        self.caller = asyncio.create_task(server.http.post("/v1/chat", json={"session_id": self.id}))

    async def _view(self):
        with contextlib.suppress(WebSocketException, OSError):
            async with self.server.socket(f"/ws/agent?session_id={self.id}") as socket:
                async for message in socket:
                    self.shown.append(json.loads(message))

    async def check_log(self, server):
        """Every event that was shown is still there, and there is no gap."""
        shown = list(self.shown)
        async with server.socket(f"/ws/agent?session_id={self.id}") as socket:
            assert [json.loads(await asyncio.wait_for(socket.recv(), 20)) for _ in shown] == shown
        assert [event["seq"] for event in shown] == list(range(1, len(shown) + 1))

    async def check_interrupted(self, server, cause):
        """It says so, sends nothing more, and resumes where it was."""
        sent = len(self.site.writes)
        reason = (await server.reaches(self.id, "interrupted"))["reason"]
        assert cause in reason
        assert ("It is not known whether" in reason, f"POST {self.site.url}/hang" in reason) == (bool(sent),) * 2, (
            reason
        )
        if self.caller:
            assert (await self.caller).json()["reason"] == reason
        if self.approval_id:
            await server.decide(self.approval_id, "approve", 409)
        await self.check_log(server)

        self.site.release.set()
        self.model.play(DONE)
        await server.tell(self.id, "resume")
        await server.reaches(self.id, "completed")
        prompt = self.model.last_prompt
        assert ("colour: ochre" in prompt, f"URL: {self.url}" in prompt, reason in prompt) == (True,) * 3, prompt
        assert (self.site.requests[-1].path, self.site.requests[-1].headers["Cookie"]) == ("/page", "sid=crumb")
        assert len([each for each in self.site.requests if each.path == "/hang"]) == sent

    async def check_goes_on(self, server):
        """It ends as if nothing had happened."""
        self.thought.go_on.set()
        self.site.release.set()
        await server.decide((await server.pending(self.id))["id"], "approve")
        await server.reaches(self.id, "completed")
        assert [write.body for write in self.site.writes] == [b"item=lamp"]
        await self.check_log(server)


# An empty login is encrypted to 100 characters.
LOGIN_IS_SAVED = (
    "SELECT 1 FROM dashboard_session s JOIN dashboard_profile p ON p.id = s.profile_id "
    "WHERE s.id = %s AND length(p.login) > 100"
)
