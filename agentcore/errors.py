"""Failures whose messages are written for the caller, be it a model or a person."""


class ActionError(Exception):
    """The action was understood and allowed, but did not work."""

    exit_code = 1


class NotUnderstood(ActionError):
    exit_code = 2


class Blocked(ActionError):
    """A person, a policy or a boundary said no."""

    exit_code = 3


class Denied(Blocked):
    """A person denied the approval, or nobody decided in time."""


class TimedOut(ActionError):
    exit_code = -1


class PageChanged(ActionError):
    """The document went away in the middle of a call."""


class Covered(ActionError):
    """Something lies over the target."""


class DialogOpen(ActionError):
    """A dialog has stopped the page until it is answered."""


class ModelError(Exception):
    """The model server gave no reply."""

    def __init__(
        self, message: str, *, transient: bool = False, wait_seconds: float = 0, is_rate_limit: bool = False
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.wait_seconds = wait_seconds
        self.is_rate_limit = is_rate_limit


class Superseded(Exception):
    """The session has a newer owner, so this one may neither record nor release anything."""
