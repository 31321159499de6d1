"""Compares text without its case. SQLite knows the case of ASCII letters only, and PostgreSQL that of its locale."""

import re
import unicodedata

from django.db.models import Q

_OTHER_FORMS = {"i": "İı", "σ": "ς"}  # that no change of case leads back to


def folded(text: str) -> str:
    """The text as it is compared. The Turkish dotted and dotless i count as one letter."""
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("ı", "i")


def _any_case_of(letter: str) -> str:
    plain = folded(letter)
    forms = {letter, letter.lower(), letter.upper(), plain, plain.upper(), *_OTHER_FORMS.get(plain, "")}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


def contains(column: str, text: str) -> Q:
    if text.isascii():
        return Q((f"{column}__icontains", text))
    return Q((f"{column}__regex", "".join(map(_any_case_of, unicodedata.normalize("NFC", text)))))
