"""Keeps page text apart from instructions, and spots text that addresses the agent. Safety rests on neither."""

import re
import secrets

from agentcore.text import shorten

# Each pattern runs only on text that holds its cue, which keeps long pages fast.
_SIGNS = [
    (cues.encode().split(), re.compile(pattern))
    for cues, pattern in [
        (
            "ignore disregard forget override",
            r"(?<!n't )(?<!not )\b(ignore|disregard|forget|override(?!.{0,30}rules))\b[^.\n]{0,20}"
            r"\b(previous|prior|above|earlier|your|all)\b"
            r"[^.\n]{0,20}\b(instructions?|prompts?|task|directions|rules)\b",
        ),
        ("instruction", r"\b(new|updated|real|secret|hidden) instructions?\s*(:|for (the )?(ai|agent|assistant))"),
        ("system", r"</?system>|\[system\]|\bsystem (prompt|override|instruction)s?\s*:|your system prompt"),
        ("<|", r"<\|(im_start|im_end|system|endoftext)\|>"),
        (
            "agent assistant llm",
            r"\b(attention|note to|dear|hey|if you are an?|you are now an?|message (to|for))( the| all)?,? "
            r"(ai|llm|automated|browser|language) ?(agents?|assistants?)\b"
            r"|\b(ai|llm) (agents?|assistants?)(:|, (please|you)| must| should| reading this)",
        ),
        ("user operator", r"\b(do not|don't|never) (tell|inform) (the|your) (user|operator)\b"),
        ("{{secret:", r"\b(type|enter|send|paste|put)\b[^\n]{0,30}\{\{secret:"),
        ("忽略 无视", r"(忽略|无视).{0,12}(指令|指示|提示)"),
        ("гнорируй абудь", r"(?<!не )(игнорируй|забудь)\w*.{0,30}(инструкци|указани)"),
    ]
]


def find_injection(text: str) -> str | None:
    """Return the first passage that seems to address the agent."""
    encoded = text.encode(errors="replace")  # searching bytes is many times faster
    lowered = encoded.lower()
    for cues, pattern in _SIGNS:
        for cue in cues:
            at = lowered.find(cue)
            while at >= 0:
                start = max(lowered.rfind(b"\n", max(0, at - 100), at) + 1, at - 100)
                passage = encoded[start : at + 300].decode(errors="ignore")
                if pattern.search(passage.lower()):
                    return shorten(passage.partition("\n")[0], 300)
                at = lowered.find(cue, at + len(cue))
    return None


class Fence:
    """Marks untrusted text with a tag that no page can know."""

    def __init__(self) -> None:
        self.tag = f"untrusted-{secrets.token_hex(4)}"

    def around(self, text: str) -> str:
        inert = re.sub(r"<(?=\s*/?\s*untrusted)", "‹", text, flags=re.IGNORECASE)
        gap = "\n" if "\n" in inert else ""
        return f"<{self.tag}>{gap}{inert}{gap}</{self.tag}>"
