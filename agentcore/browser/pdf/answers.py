"""Tells from a response's headers whether it may be a PDF to show, and what to call it."""

import re
from collections.abc import Mapping
from email.message import Message
from typing import Literal
from urllib.parse import unquote, urlsplit

from agentcore.browser.downloads import pdf_name
from agentcore.workspace import MAX_FILE_BYTES

_PDF_TYPES = ("application/pdf", "text/pdf")
_SNIFFED = ("", "unknown/unknown", "application/unknown", "*/*")
_ABOUT_FRAMING = re.compile(r"x-frame-options|cross-origin-.*-policy")


def _disposition(headers: Mapping[str, str]) -> Message:
    message = Message()
    message["content-disposition"] = headers.get("content-disposition", "inline")
    return message


def _given_name(url: str, headers: Mapping[str, str]) -> str:
    # Of `filename` and `filename*`, only the second can hold every character.
    spelt = headers.get("content-disposition", "")
    exact = re.search(r"filename\*=[^;]+", spelt, re.IGNORECASE)
    name = _disposition({"content-disposition": f"inline; {exact[0]}"} if exact else headers).get_filename()
    return unquote(name or urlsplit(url).path.rstrip("/")).replace("\\", "/").rpartition("/")[2]


def name_of(url: str, headers: Mapping[str, str]) -> str:
    return pdf_name(_given_name(url, headers))


def stated_length(headers: Mapping[str, str]) -> int | None:
    return int(length) if re.fullmatch(r"[0-9]{1,18}", length := headers.get("content-length", "")) else None


def is_cut_short(content: bytes, headers: Mapping[str, str]) -> bool:
    return "content-encoding" not in headers and len(content) < (stated_length(headers) or 0)


def is_pdf(url: str, status: int, headers: Mapping[str, str]) -> Literal["yes", "maybe", "no"]:
    """With "maybe", the body decides. What a browser downloads is a "no", since the page must then stay."""
    if status not in (200, 201, 202, 203) or _disposition(headers).get_content_disposition() == "attachment":
        return "no"
    kind, length = re.split("[;,]", headers.get("content-type", ""))[0].strip().lower(), stated_length(headers)
    if kind in _PDF_TYPES:
        return "yes"
    if (length or 0) > MAX_FILE_BYTES:
        return "no"
    is_named = kind in ("text/plain", "text/html") and _given_name(url, headers).lower().endswith(".pdf")
    # Text of no stated length may be a stream, whose end never comes.
    return "maybe" if kind in _SNIFFED or is_named or (kind == "text/plain" and length) else "no"


def framing_rules(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that say who may frame or open the document, which hold for the page that stands for it too."""
    kept = {name: value for name, value in headers.items() if _ABOUT_FRAMING.fullmatch(name)}
    ancestors = re.findall(r"frame-ancestors[^;,]*", headers.get("content-security-policy", ""), re.IGNORECASE)
    return kept | ({"content-security-policy": ", ".join(ancestors)} if ancestors else {})
