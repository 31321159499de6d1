"""The server's settings, on top of the browser's and the agent's."""

import os
import secrets
import sys
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_data_path
from pydantic import AliasChoices, Field, ValidationError, field_validator

from agentcore.config import Config, WebUrl

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class ServerConfig(Config):
    data_dir: Path | None = None
    browser_data_dir: Path | None = None
    plain_browser_data_dir: Path | None = Field(None, validation_alias=AliasChoices("BROWSER_DATA_DIR"))
    api_token: str | None = None
    max_sessions: int = Field(25, ge=1)
    host: str = "127.0.0.1"
    port: int = Field(8100, ge=1, le=65535)
    public_url: WebUrl | None = None
    database_url: str | None = Field(None, validation_alias=AliasChoices("DATABASE_URL"))
    redis_url: str | None = Field(None, validation_alias=AliasChoices("REDIS_URL"))

    @field_validator("database_url", "redis_url")
    @classmethod
    def _no_cluster_yet(cls, url: str | None) -> None:
        if url:
            raise ValueError("this version has no cluster mode. Unset it to run on one machine with SQLite")

    @property
    def folder(self) -> Path:
        chosen = self.data_dir or self.browser_data_dir or self.plain_browser_data_dir
        return (chosen or user_data_path("pilothouse")).expanduser().resolve()

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def key(self, name: str) -> str:
        """A random key in the data folder, made on first use and readable by this user only."""
        path = self.folder / f"{name}.key"
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.folder) as draft:
                draft.write(secrets.token_urlsafe(32))
                draft.flush()
                os.fsync(draft.fileno())
                try:
                    os.link(draft.name, path)  # whole or not at all, and the first of two processes wins
                except FileExistsError:
                    return self.key(name)
        return path.read_text().strip()


def _variable(location: str) -> str:
    return f"BROWSER_AGENT_{location.upper()}" if location.islower() else location


@cache
def load_config() -> ServerConfig:
    """Ends the process with a message that names the bad variable."""
    try:
        config = ServerConfig()
        config.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except ValidationError as error:
        problems = (
            f"{_variable(str(each['loc'][0]))}: {each['msg'].removeprefix('Value error, ')}" for each in error.errors()
        )
        sys.exit("Pilothouse cannot start. " + "\n".join(problems))
    except UnicodeDecodeError:
        sys.exit("Pilothouse cannot start. .env is not UTF-8 text: save it again as UTF-8.")
    except OSError as error:
        sys.exit(f"Pilothouse cannot start. BROWSER_AGENT_DATA_DIR: {error}")
    return config
