"""A worker's copy of the requirements for two people, so that no call or step has to look them up."""

from collections.abc import Mapping

from dashboard import bus
from dashboard.models import Requirement
from dashboard.services.team import requirements
from dashboard.worker.session_runner import SessionRunner


class Requirements:
    """Refresh it when a session opens, when told of a change, and with each sweep, in case that message is lost."""

    def __init__(self, runners: Mapping[str, SessionRunner]) -> None:
        self._runners = runners
        self._rows: list[Requirement] = []

    async def refresh(self) -> None:
        self._rows = await bus.db(list, Requirement.objects.all())
        for runner in self._runners.values():
            self.impose_on(runner)

    def impose_on(self, runner: SessionRunner) -> None:
        runner.session.gate_state.requirements = requirements.for_profile(self._rows, runner.row.profile_id)
