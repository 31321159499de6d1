"""Pictures of pages, in Django's storage."""

import hashlib
import io

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image


def store(session_id: str, picture: bytes) -> str:
    """Named by content, so a page that has not changed is stored once."""
    with Image.open(io.BytesIO(picture)) as image:
        name = f"{hashlib.sha256(picture).hexdigest()[:32]}.{str(image.format).lower()}"
    if not default_storage.exists(f"{session_id}/{name}"):
        default_storage.save(f"{session_id}/{name}", ContentFile(picture))
    return name


def read(session_id: str, name: str) -> bytes | None:
    if not (name and default_storage.exists(f"{session_id}/{name}")):
        return None
    with default_storage.open(f"{session_id}/{name}") as file:
        return bytes(file.read())
