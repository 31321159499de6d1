"""Responses of any size. What is generated goes to a temporary file first.

An export that fails is then an error and no truncated file, and a slow reader holds no cursor of the database.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import IO

from django.http import FileResponse, HttpResponse
from django.http.response import HttpResponseBase

from dashboard.lib.spools import CHUNK_BYTES, Spool, rewound, size_of


class _FileResponse(FileResponse):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Read chunk by chunk. Django would read the whole file into a list."""
        file = self.file_to_stream
        while file and (chunk := await asyncio.to_thread(file.read, CHUNK_BYTES)):
            yield chunk

    def set_headers(self, filelike: IO[bytes]) -> None:
        """Leave the headers as they were given. Django would guess some from the name of the file."""


def file_response(file: IO[bytes], content_type: str, headers: dict[str, str] | None = None) -> HttpResponseBase:
    """Send the file, and close it."""
    if (size := size_of(file)) > CHUNK_BYTES:
        headers = {**(headers or {}), "Content-Length": str(size)}
        return _FileResponse(rewound(file), content_type=content_type, headers=headers)
    with file:
        return HttpResponse(rewound(file).read(), content_type, headers=headers)


def text_response(parts: Iterable[str], content_type: str, headers: dict[str, str] | None = None) -> HttpResponseBase:
    return file_response(Spool(part.encode() for part in parts), content_type, headers)
