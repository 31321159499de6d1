"""The channel layer of a single machine."""

from time import monotonic

from channels.layers import InMemoryChannelLayer

_CLEAN_SECONDS = 1


class MemoryLayer(InMemoryChannelLayer):
    """Looks for expired messages once a second. Channels would go through every socket's queue for each message."""

    _cleaned_at = 0.0

    def _clean_expired(self) -> None:
        if monotonic() - self._cleaned_at >= _CLEAN_SECONDS:
            self._cleaned_at = monotonic()
            super()._clean_expired()  # type: ignore[misc]
