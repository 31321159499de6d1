"""Files in the database, so that a cluster needs nothing more than PostgreSQL and Redis."""

import contextlib
import tempfile
from typing import IO, Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage
from django.db import transaction
from django.db.models import Q

from dashboard.models import StoredFile
from dashboard.models.cluster import StoredPart

PART_BYTES = 2**20  # the driver holds a row several times over


class DatabaseStorage(Storage):
    """A Django storage in which saving under a name that is taken replaces the file."""

    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        row = self._row(name, "content", "size")
        if len(row.content) == row.size:
            return ContentFile(bytes(row.content), name)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        if self._copy(row, file) != row.size:  # it was deleted meanwhile
            file.close()
            raise FileNotFoundError(name)
        file.seek(0)
        return File(file, name)

    def _copy(self, row: StoredFile, target: IO[bytes]) -> int:
        size = target.write(row.content)
        if size < row.size:
            parts = StoredPart.objects.filter(name=row.name).order_by("number").values_list("content", flat=True)
            size += sum(map(target.write, parts.iterator(4)))
        return size

    def copy_all(self, which: Q, target: IO[bytes]) -> dict[str, tuple[int, int]]:
        """Append those files to the target. Return where each starts, and its size."""
        rows = StoredFile.objects.filter(which).iterator(10)
        return {row.name: (target.tell(), self._copy(row, target)) for row in rows}

    def _save(self, name: str, content: "File[bytes]") -> str:
        size = content.size
        content.seek(0)
        row, columns = (
            StoredFile(name=name, content=content.read(PART_BYTES), size=size),
            ["content", "size", "saved_at"],
        )
        with transaction.atomic() if size > PART_BYTES else contextlib.nullcontext():
            StoredFile.objects.bulk_create([row], update_conflicts=True, unique_fields=["name"], update_fields=columns)
            if size > PART_BYTES:
                StoredPart.objects.filter(name=name).delete()
                for number, part in enumerate(iter(lambda: content.read(PART_BYTES), b""), 1):
                    StoredPart.objects.create(name=name, number=number, content=part)
        return name

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def delete(self, name: str) -> None:
        with transaction.atomic():
            StoredFile.objects.filter(name=name).delete()
            StoredPart.objects.filter(name=name).delete()

    def exists(self, name: str) -> bool:
        """Whether a file or a folder has this name."""
        return StoredFile.objects.filter(Q(name=name) | Q(name__startswith=f"{name.rstrip('/')}/")).exists()

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        prefix = f"{path.rstrip('/')}/".removeprefix("./").removeprefix("/")
        names = StoredFile.objects.filter(name__startswith=prefix).values_list("name", flat=True)
        entries = sorted({name.removeprefix(prefix).partition("/")[:2] for name in names})
        return [name for name, more in entries if more], [name for name, more in entries if not more]

    def size(self, name: str) -> int:
        return self._row(name, "size").size

    def _row(self, name: str, *columns: str) -> StoredFile:
        if (found := StoredFile.objects.filter(name=name).only(*columns).first()) is None:
            raise FileNotFoundError(name)
        return found
