"""Reads a TOTP setup key or an otpauth address, and makes its codes."""

import hashlib
import re
import warnings
from dataclasses import dataclass, field
from time import time
from urllib.parse import unquote_plus

import pyotp

_ALGORITHMS = ("sha1", "sha256", "sha512")
_NO_KEY = "A TOTP secret is a Base32 setup key or an otpauth://totp/ address."
_PARAMETER = re.compile(r"(?:[?&]|&amp;)(secret|algorithm|digits|period|encoder)=([^&#?]*)", re.IGNORECASE)


@dataclass(frozen=True)
class Seed:
    key: str = field(repr=False)
    algorithm: str = "sha1"
    digits: int = 6
    period: int = 30

    def code(self) -> str:
        with warnings.catch_warnings(action="ignore"):  # pyotp frowns on short keys, but the site chooses them
            digest = getattr(hashlib, self.algorithm)
            return pyotp.TOTP(self.key, digits=self.digits, digest=digest, interval=self.period).now()

    def seconds_left(self) -> float:
        """For how long the present code stays the current one."""
        return self.period - time() % self.period

    def spelt(self) -> str:
        """The form in which it is stored."""
        settings = f"algorithm={self.algorithm.upper()}&digits={self.digits}&period={self.period}"
        return self.key if self == Seed(self.key) else f"otpauth://totp/?secret={self.key}&{settings}"


def read_seed(text: str) -> Seed:
    """Read a key as sites show it, or the address in a QR code. Raises `ValueError`, which never quotes the text.

    The label and the issuer are ignored: no code depends on them, and sites follow no rule in writing them.
    """
    text = text.strip().strip("\"'<>")
    if text.lower().startswith("otpauth-migration:"):
        raise ValueError("That is an export of Google Authenticator. Enter the site's own setup key or address.")
    if not (address := re.match(r"(?:apple-)?otpauth:/*(\w*)", text, re.IGNORECASE)):
        return Seed(_key(text))
    if address[1].lower() == "hotp":
        raise ValueError("That address is for counter-based codes (HOTP). Only time-based ones (TOTP) can be made.")
    given = {name.lower(): value for name, raw in _PARAMETER.findall(text) if (value := unquote_plus(raw).strip())}
    if address[1].lower() != "totp" or "encoder" in given:
        raise ValueError("That address is for codes of a kind of their own. Only otpauth://totp/ codes can be made.")
    if "secret" not in given:
        raise ValueError("That address has no key. It needs a part such as ?secret=JBSWY3DP.")
    algorithm = re.sub(r"hmac|[-_]", "", given.get("algorithm", "sha1").lower())
    if algorithm not in _ALGORITHMS:
        raise ValueError("The algorithm in that address must be SHA1, SHA256 or SHA512.")
    digits, period = _number(given, "digits", 6, range(6, 11)), _number(given, "period", 30, range(1, 86_401))
    return Seed(_key(given["secret"]), algorithm, digits, period)


def _key(text: str) -> str:
    key = re.sub(r"[\s\u200b-]", "", text).rstrip("=").upper()
    if not re.fullmatch(r"[A-Z2-7]{4,}", key):
        raise ValueError(_NO_KEY)
    if len(key) % 8 in (1, 3, 6):  # its last letter completes no byte, and authenticators drop it
        key = key[:-1]
    return key


def _number(given: dict[str, str], name: str, default: int, allowed: range) -> int:
    text = given.get(name, str(default))
    if not (re.fullmatch(r"[0-9]{1,6}", text) and int(text) in allowed):
        raise ValueError(f"In that address, {name} must be a number from {allowed[0]} to {allowed[-1]}.")
    return int(text)
