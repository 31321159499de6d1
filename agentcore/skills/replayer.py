"""Runs a session's jobs: one run of a skill, or one for each row of a table."""

import asyncio
import json
import textwrap
from collections.abc import Sequence

from agentcore.actions.context import Caller
from agentcore.actions.registry import build
from agentcore.errors import ActionError
from agentcore.events import Notice, Result, StateChanged, Step
from agentcore.executor import Executor
from agentcore.security.secrets import PLACEHOLDER, SHORTEST_SECRET, Secret
from agentcore.skills.definition import GIVEN
from agentcore.skills.host import Run, SkillHost
from agentcore.skills.playback import Playback, WaitUntilFree, sign_in_after
from agentcore.skills.write_tracker import WriteTracker
from agentcore.text import shorten

MOST_FAILURES_IN_A_ROW = 3
_REMEMBERED_VALUES = 20
_PAGE_GONE = "Its page is gone, and starting again would repeat a write."


class Replayer:
    def __init__(
        self, executor: Executor, host: SkillHost, tracker: WriteTracker, wait_until_free: WaitUntilFree
    ) -> None:
        self._executor = executor
        self._context = executor.context
        self._host = host
        self._tracker = tracker
        self._wait_until_free = wait_until_free
        self._last_stopped: tuple[str, object] | None = None  # the run that stopped last, and the browser with its page
        self._signed_in_with: dict[str, list[str]] = {}  # by skill
        self._context.run_skill = self._run_for_model

    async def run_job(self, job_id: str, ended: Sequence[Run] = ()) -> Result | StateChanged:
        runs = list(ended)
        while run := await self._host.next_run(job_id):
            await self._play(run)
            await self._close_alert(run)
            runs.append(run.model_copy(update={"values": {}}))
            latest = runs[-MOST_FAILURES_IN_A_ROW:]
            if len(latest) == MOST_FAILURES_IN_A_ROW and all(each.error for each in latest):
                return StateChanged(state="failed", reason=f"{len(latest)} rows in a row failed. The last: {run.error}")
        if failed := [run for run in runs if run.error]:
            rows = f"{len(failed)} of {len(runs)} rows did not finish. Row {failed[0].row}: " if failed[0].row else ""
            return StateChanged(state="failed", reason=rows + failed[0].error)
        if len(runs) == 1 and runs[0].row is None:
            return Result(output=_report(runs[0]), data=runs[0].progress.outputs)
        if not runs:
            return StateChanged(state="failed", reason="No run could go on. The page of the skill's run says why.")
        return Result(output=f"Ran {len(runs)} row{'s' if len(runs) > 1 else ''}.")

    async def _close_alert(self, run: Run) -> None:
        """Close the alert with which a page refused a row, since it would stop every later row."""
        tabs = self._context.browser.tabs
        if run.row and run.error and tabs and (dialog := tabs.current.dialog) and dialog.type == "alert":
            step = Step(step=self._executor.next_step(), source="skill")
            await self._executor.run([build("dialog", {"accept": True})], Caller("skill"), step, None)

    async def _run_for_model(self, key: str, params: dict[str, str]) -> str:
        if self._tracker.run:
            raise ActionError("Another skill is running in this session.")
        if not (run := await self._host.next_run(await self._host.order_run(key, params))):
            raise ActionError(f'The skill "{key}" has just been given another release. Try again.')
        await self._play(run)
        if run.error:
            sent = " Something was sent already, so do not start it again." if run.progress.wrote_at is not None else ""
            raise ActionError(f"The skill stopped, with the page as it is now. {run.error}{sent}")
        return _report(run)

    async def _play(self, run: Run) -> None:
        log, progress = self._context.log, run.progress
        page_is_kept, self._last_stopped = self._last_stopped == (run.id, self._context.browser.tabs), None
        playback = Playback(self._executor, self._host, self._tracker, run)
        try:
            can_continue = page_is_kept or progress.done >= len(run.definition.steps)
            start = (progress.done, "") if can_continue else progress.fresh_start
            if start is None or progress.has_unfinished_write:
                run.state, run.error = "unsure", _PAGE_GONE
                return
            progress.done, address = start
            self._hide_sensitive_values(run)
            row = f", row {run.row}" if run.row else ""
            step = f", from step {progress.done + 1}" if progress.done else ""
            await log.record(Notice(kind="info", text=f"Replaying {run.key}, version {run.version}{row}{step}."))
            await playback.play(address, self._wait_until_free, may_skip_sign_in=self._is_the_same_person(run))
            if run.row and run.error:
                await log.record(Notice(kind="info", text=f"Row {run.row} stopped. {run.error}"))
        finally:
            self._tracker.run, self._context.state.release_id, self._context.activity.trail = None, "", None
            if run.state == "running":
                run.state = "unsure" if progress.has_unfinished_write else "stopped"
                run.error = run.error or f"Stopped before step {progress.done + 1}."
            has_page = run.error != _PAGE_GONE and not playback.has_lost_its_form
            if run.state != "succeeded" and (tabs := self._context.browser.tabs) and has_page:
                self._last_stopped = run.id, tabs
            await asyncio.shield(log.background.spawn(self._host.save_run(run)))

    def _is_the_same_person(self, run: Run) -> bool:
        """Whether the run signs in as the skill's last run did (or its recording), so sign-in may be skipped."""
        definition = run.definition
        used = {name for at in sign_in_after(definition, 0) for name in definition.steps[at].slots}
        names = [each for each in definition.parameters if each.name in used and not each.sensitive]
        now = [run.values[each.name] for each in names]
        before = self._signed_in_with.get(run.key, [each.default or "" for each in names])
        if now == before or not self._context.browser.tabs:
            self._signed_in_with[run.key] = now
        return now == before

    def _hide_sensitive_values(self, run: Run) -> None:
        vault = self._context.vault
        values = [run.values[each.name] for each in run.definition.parameters if each.sensitive]
        plain = [each for each in values if not PLACEHOLDER.search(each)]
        new = [Secret(GIVEN, each, []) for each in plain if len(each) >= SHORTEST_SECRET]
        earlier = [each for each in vault.typed if each.name == GIVEN and each not in new][-_REMEMBERED_VALUES:]
        vault.typed = [*(each for each in vault.typed if each.name != GIVEN), *earlier, *new]


def _report(run: Run) -> str:
    outputs = run.progress.outputs
    shown = shorten(json.dumps(outputs, ensure_ascii=False, indent=1), 10_000)
    headline = f"Replayed {run.key}, version {run.version}."
    return f"{headline}\n\n{textwrap.indent(shown, '    ')}" if outputs else headline
