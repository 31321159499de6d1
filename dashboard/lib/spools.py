"""Content that may be too large for memory: temporary files, and reading them in chunks."""

import hashlib
import io
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

CHUNK_BYTES = 2**20
Content = bytes | IO[bytes]


class Spool(tempfile.SpooledTemporaryFile[bytes]):
    """A temporary file that stays in memory while it is small, and is removed with its last reference."""

    def __init__(self, parts: Iterable[bytes] = ()) -> None:
        super().__init__(CHUNK_BYTES)
        for part in parts:  # `writelines` would keep them all in memory first
            self.write(part)
        self.seek(0)

    def __del__(self) -> None:
        self.close()


def rewound(content: Content) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    content.seek(0)
    return content


def size_of(content: Content) -> int:
    (file := rewound(content)).seek(0, io.SEEK_END)
    return file.tell()


def chunks(content: Content) -> Iterator[bytes]:
    file = rewound(content)
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def sha256(content: Content) -> str:
    digest = hashlib.sha256()
    for chunk in chunks(content):
        digest.update(chunk)
    return digest.hexdigest()
