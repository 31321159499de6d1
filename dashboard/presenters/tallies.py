"""A card's votes as text, for the terminal and for MCP."""

from typing import Any


def tally_line(tally: dict[str, Any]) -> str:
    """Who has agreed and who is awaited, from a card's event or a vote's."""
    if tally["required"] < 2:
        return "One person’s yes is enough now."
    agreed = f" Agreed: {', '.join(tally['agreed'])}." if tally["agreed"] else ""
    awaited = f" Awaited: {', '.join(tally['awaited'])}." if tally["awaited"] else ""
    too_few = " Too few people can approve this." if tally["votes"] + len(tally["awaited"]) < 2 else ""
    return f"Two people must agree ({tally['votes']} of 2).{agreed}{awaited}{too_few}"
