"""How the actions that enter text treat secrets."""

import re

from agentcore.actions.context import ActionContext
from agentcore.browser.reading import phrases
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import Blocked
from agentcore.security.gate.masking import MASK
from agentcore.security.secrets import PLACEHOLDER, Vault
from agentcore.security.totp import read_seed
from agentcore.text import shorten


def hidden_text(field: Facts, text: str) -> bool:
    """Whether the text is a password or a card's number, and not a reference to one."""
    return field.kind in ("password", "card") and not PLACEHOLDER.fullmatch(text)


def shown_text(context: ActionContext, field: Facts, text: str) -> str:
    """The text as a summary may show it. Refuses a secret that a video would show."""
    if context.recording and PLACEHOLDER.search(text):
        raise Blocked("A video is being recorded, and it could show the secret. Stop the recording first.")
    return MASK if hidden_text(field, text) else f'"{shorten(text, 100)}"'


async def text_to_type(context: ActionContext, element: Element, field: Facts, text: str) -> str:
    """Fill in the text's secrets. The page is first told to cover them, so that no frame is drawn without."""
    tab, state = context.tab, context.state
    secrets = state.vault.to_type(text, field.origin, (field.field_name, field.name))
    for secret in secrets:
        if secret.is_code:
            field.kind = "code"
            seed = read_seed(state.vault.secrets[secret.name].value)
            state.codes.note_typed(secret, seed, context.activity.page(tab))
        if secret.is_code or state.vault.is_word(secret):
            word = None if secret.is_code else secret.value
            await element.call("concealField", secret.placeholder, word)
    revealed = context.gate.entries.reveal(tab, text, field, secrets)
    await state.screenshots.covers.apply(tab)
    return revealed


def without_secrets(vault: Vault, text: str) -> str:
    """The text at its own length, with each secret blanked out. No phrase is then found in one, or cuts one apart."""
    if (redacted := vault.redact(text)) == text:
        return text
    kept = PLACEHOLDER.split(redacted)[::2]
    if not (found := re.fullmatch("(.+?)".join(map(re.escape, kept)), text, re.DOTALL)):
        return "•" * len(text)
    return kept[0] + "".join("•" * len(secret) + rest for secret, rest in zip(found.groups(), kept[1:], strict=True))


def around(context: ActionContext, text: str, start: int, end: int) -> str:
    """That part of a field's text with its context, for a result."""
    masked = without_secrets(context.vault, text)
    return shorten(phrases.in_context(masked, [(min(start, len(text)), end)], 1)[0], 400)
