"""Who is in a private profile's audience. It imports no models, so that the command line can use it."""

EVERYONE = "everyone"
ANYBODY = "anybody"  # a key that nobody has, so that what it may see, all may see


def admits(audience: str | None, key: str) -> bool:
    """Whether the key is in an audience's `keys`. With no audience, nothing is private."""
    return audience is None or not {key, EVERYONE}.isdisjoint(audience.split())
