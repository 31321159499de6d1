"""Files in the database, so that a cluster needs nothing more than PostgreSQL and Redis."""

from typing import IO, Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage
from django.db.models import Q

from dashboard.models import StoredFile


class DatabaseStorage(Storage):
    """A Django storage in which saving under a name that is taken replaces the file."""

    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        return ContentFile(bytes(self._column(name, "content")), name)

    def _save(self, name: str, content: IO[bytes]) -> str:
        content.seek(0)
        data = content.read()
        row, columns = StoredFile(name=name, content=data, size=len(data)), ["content", "size", "saved_at"]
        StoredFile.objects.bulk_create([row], update_conflicts=True, unique_fields=["name"], update_fields=columns)
        return name

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def delete(self, name: str) -> None:
        StoredFile.objects.filter(name=name).delete()

    def exists(self, name: str) -> bool:
        """Whether a file or a folder has this name."""
        return StoredFile.objects.filter(Q(name=name) | Q(name__startswith=f"{name.rstrip('/')}/")).exists()

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        prefix = f"{path.rstrip('/')}/".removeprefix("./").removeprefix("/")
        names = StoredFile.objects.filter(name__startswith=prefix).values_list("name", flat=True)
        entries = sorted({name.removeprefix(prefix).partition("/")[:2] for name in names})
        return [name for name, more in entries if more], [name for name, more in entries if not more]

    def size(self, name: str) -> int:
        return int(self._column(name, "size"))

    def _column(self, name: str, column: str) -> Any:
        if (found := StoredFile.objects.filter(name=name).values_list(column, flat=True).first()) is None:
            raise FileNotFoundError(name)
        return found
