"""A session's own folder: the only files that its browser and commands can touch."""

import io
import itertools
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from agentcore.errors import ActionError, Blocked, NotUnderstood
from agentcore.text import clean

MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1024
_MOUNT = PurePosixPath("/workspace")


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def path(self, spelt: str) -> Path:
        """Resolve `/workspace/…` or a relative path to the real one. Raises `Blocked` if that is outside the folder."""
        if not spelt or clean(spelt) != spelt:
            raise NotUnderstood("The path is empty or holds a control character.")
        given = _MOUNT / spelt
        if len(spelt.encode()) > MAX_PATH_BYTES or any(len(part.encode()) > MAX_NAME_BYTES for part in given.parts):
            raise NotUnderstood(f"A path may have {MAX_PATH_BYTES} bytes, and each name in it {MAX_NAME_BYTES}.")
        if given.is_relative_to(_MOUNT):
            real = (self.folder / given.relative_to(_MOUNT)).resolve()
            if real.is_relative_to(self.folder):
                return real
        raise Blocked(f"{spelt} is outside the workspace. Use /workspace/… or a relative path.")

    def existing(self, spelt: str) -> Path:
        if not (path := self.path(spelt)).is_file():
            raise ActionError(f"There is no file {self.spell(path)}.")
        return path

    def writable(self, spelt: str) -> Path:
        if (path := self.path(spelt)).is_dir() or path == self.folder:
            raise ActionError(f"{self.spell(path)} is a folder. Give a file name.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise ActionError(f"A file is in the way of the folder {self.spell(path.parent)}.") from None
        return path

    def write(self, spelt: str, content: bytes | IO[bytes]) -> str:
        path = self.writable(spelt)
        with path.open("wb") as file:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
        return self.spell(path)

    def names_for(self, folder: str, suggested: str) -> Iterator[Path]:
        """Yield paths to try: the suggested name made safe, then "name (2)" and so on."""
        name = PurePosixPath(re.sub(r"[/\\]", "_", clean(suggested)).strip(". ")[-60:] or "file")
        yield (first := self.path(f"{folder}/{name}"))
        for copy in itertools.count(2):
            yield first.with_name(f"{name.stem} ({copy}){name.suffix}")

    def reserve(self, folder: str, suggested: str) -> Path:
        """Creates an empty file under a name that nothing else has."""
        free = next(path for path in self.names_for(folder, suggested) if not path.exists())
        (path := self.writable(self.spell(free))).touch()
        return path

    def spell(self, path: Path) -> str:
        return str(_MOUNT / path.relative_to(self.folder))
