"""Finds out whether a function that the database failed can safely be called again."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db import OperationalError, connection

T = TypeVar("T")


class Attempt:
    """Tracks whether one call committed anything. A commit that got no answer may have happened, so it counts."""

    def __init__(self) -> None:
        self._committed = False
        self._may_be_committing = False

    @property
    def left_no_trace(self) -> bool:
        return not (self._committed or self._may_be_committing)

    def run(self, function: Callable[[], T]) -> T:
        with connection.execute_wrapper(self._execute):
            return function()

    def _execute(self, execute: Callable[..., Any], query: str, *more: Any) -> Any:
        writes = not query.lstrip().upper().startswith(("SELECT", "BEGIN"))
        if writes and not connection.in_atomic_block:
            self._committed = True
        elif writes and not self._may_be_committing:
            self._may_be_committing = True
            connection.on_commit(self._note_commit)
        try:
            return execute(query, *more)
        except OperationalError:
            self._may_be_committing = False  # the transaction ends here, short of its commit
            raise

    def _note_commit(self) -> None:
        self._committed = True
