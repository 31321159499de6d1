"""Random ids and the encrypted column type. Migrations import this module."""

import base64
import hashlib
import json
import secrets
from functools import cache
from typing import Any

from cryptography.fernet import Fernet
from django.db import models

from dashboard.config import load_config


def new_id() -> str:
    return secrets.token_hex(10)


@cache
def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(load_config().key("vault").encode()).digest()))


class EncryptedJSONField(models.TextField):
    """JSON that is stored encrypted with the vault's key."""

    def get_prep_value(self, value: Any) -> str:
        return _cipher().encrypt(json.dumps(value).encode()).decode()

    def from_db_value(self, value: str, *_: object) -> Any:
        return json.loads(_cipher().decrypt(value))
