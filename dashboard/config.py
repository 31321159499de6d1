"""The server's settings, on top of the browser's and the agent's."""

import os
import shlex
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, AliasChoices, Field, Json, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from agentcore.config import Config, WebUrl
from dashboard import env_file, keys

PREFIX = Config.model_config["env_prefix"]
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
CLUSTER_MODULES = ("psycopg", "psycopg_pool", "procrastinate", "channels_redis", "ifaddr")
_SCHEMES = {"database_url": ("postgresql", "postgres"), "redis_url": ("redis", "rediss", "unix")}
DISCOVERY_PATH = "/.well-known/openid-configuration"


def _check_issuer(url: str) -> str:
    """Return the issuer in one spelling. People also paste the address of its discovery document."""
    parts = urlsplit(url := url.strip())
    if parts.scheme != "https" and parts.hostname not in LOOPBACK_NAMES:
        raise ValueError("must start with https://, unless the provider is on this machine")
    if parts.query or parts.fragment or "@" in parts.netloc or not url.isprintable() or " " in url:
        raise ValueError("must be a plain address, without a user name, a query or spaces")
    return url.rstrip("/").removesuffix(DISCOVERY_PATH)


Issuer = Annotated[WebUrl, Field(max_length=500), AfterValidator(_check_issuer)]
SignInHours = Annotated[float, Field(gt=0, le=720)]
AwayDays = Annotated[float, Field(ge=0, le=3650)]


def dot_env() -> env_file.EnvFile:
    """The `.env` of the current folder. Exit if it cannot be read at all."""
    if not (name := Config.model_config["env_file"]):
        return env_file.EnvFile()
    try:
        return env_file.read(Path(str(name)))
    except UnicodeDecodeError:
        refuse(".env", "it is not text. Save it again as plain text, in UTF-8.")
    except OSError as error:
        refuse(".env", error.strerror)


class _DotEnvSource(EnvSettingsSource):
    def _load_env_vars(self) -> dict[str, str]:
        return {name.lower(): value for name, value in dot_env().values.items()}


class ServerConfig(Config):
    model_config = SettingsConfigDict(env_file=None)  # `_DotEnvSource` reads it, in any encoding

    data_dir: Path | None = None
    browser_data_dir: Path | None = None
    plain_browser_data_dir: Path | None = Field(None, validation_alias=AliasChoices("BROWSER_DATA_DIR"))
    api_token: str | None = None
    max_sessions: int = Field(25, ge=1)
    max_queued: int = Field(1000, ge=1)
    idle_minutes: float = Field(10, gt=0)
    host: str = "127.0.0.1"
    port: int = Field(8100, ge=1, le=65535)
    public_url: WebUrl | None = None
    behind_proxy: bool = False
    local_model_host: str = Field("127.0.0.1", pattern=r"^([\w.-]+|\[[0-9A-Fa-f:]+\])$")
    log_format: Literal["text", "json"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] | None = None

    # Single sign-on. `Provider`, in services/team/sign_in/rules.py, has the defaults.
    oidc_issuer: Issuer | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    oidc_scopes: str | None = None
    oidc_groups_claim: str | None = None
    oidc_admin_groups: str | None = None
    oidc_operator_groups: str | None = None
    oidc_viewer_groups: str | None = None
    oidc_default_role: Literal["none", "viewer", "operator"] | None = None
    oidc_hours: SignInHours | None = None
    oidc_away_days: AwayDays | None = None
    oidc_required: bool = False

    database_url: str | None = Field(None, validation_alias=AliasChoices("DATABASE_URL"))
    redis_url: str | None = Field(None, validation_alias=AliasChoices("REDIS_URL"))
    secret_key: str | None = Field(None, min_length=32)
    storage: Annotated[Json[dict[str, Any]] | None, NoDecode] = None  # an entry of Django's STORAGES, as JSON
    worker_timeout_seconds: float = Field(30, ge=3)
    drain_seconds: float = Field(120, ge=0)

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: Any, env_settings: Any, *_: Any, **__: Any
    ) -> tuple[Any, ...]:
        return init_settings, env_settings, _DotEnvSource(settings_cls)

    @field_validator("database_url", "redis_url")
    @classmethod
    def _names_the_right_server(cls, url: str | None, info: ValidationInfo) -> str | None:
        schemes = _SCHEMES[str(info.field_name)]
        if url and urlsplit(url).scheme not in schemes:
            raise ValueError(f"must be an address that starts with {schemes[0]}://")
        return url

    @field_validator("storage")
    @classmethod
    def _names_a_backend(cls, storage: dict[str, Any] | None) -> dict[str, Any] | None:
        if storage is not None and not isinstance(storage.get("BACKEND"), str):
            raise ValueError('must be JSON such as {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {…}}')
        return storage

    @property
    def clustered(self) -> bool:
        return self.database_url is not None

    @property
    def are_local_models_on_loopback(self) -> bool:
        return self.local_model_host.strip("[]") in LOOPBACK_NAMES

    @property
    def extras(self) -> list[str]:
        """The extras of pyproject.toml that these settings need."""
        uses_s3 = self.storage and self.storage["BACKEND"].startswith("storages.backends.s3")
        return [name for name, is_needed in (("cluster", self.clustered), ("s3", uses_s3)) if is_needed]

    @property
    def folder(self) -> Path:
        chosen = self.data_dir or self.browser_data_dir or self.plain_browser_data_dir
        return (chosen or user_data_path("pilothouse")).expanduser().resolve()

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def key(self, name: str) -> str:
        if not self.database_url:
            return keys.in_folder(self.folder, name)
        import psycopg

        try:
            return keys.derived(keys.of_cluster(self.database_url, self.secret_key), name)
        except keys.WrongKey as error:
            refuse("BROWSER_AGENT_SECRET_KEY", error)
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0]
            refuse("DATABASE_URL", cause.replace(urlsplit(self.database_url).password or "\0", "…"))


def variables(settings: type[Config]) -> dict[str, str]:
    """The variable that sets each field."""
    aliases = {name: field.validation_alias for name, field in settings.model_fields.items()}
    return {
        name: str(alias.choices[0]) if isinstance(alias, AliasChoices) else PREFIX + name.upper()
        for name, alias in aliases.items()
    }


def refuse(variable: str, problem: object) -> NoReturn:
    sys.exit(f"Pilothouse cannot start. {variable}: {problem}")


def how_to_install(extra: str) -> str:
    """The advice for a missing extra. It names this Python, since any other pip would look the name up on PyPI."""
    return f"Install them with `{shlex.quote(sys.executable)} -m pip install 'pilothouse[{extra}]'`."


def _check_cluster(config: ServerConfig) -> None:
    if bool(config.database_url) != bool(config.redis_url):
        given, missing = ("DATABASE_URL", "REDIS_URL") if config.database_url else ("REDIS_URL", "DATABASE_URL")
        refuse(given, f"a cluster needs {missing} too. Set both, or neither to run on one machine with SQLite.")
    if config.clustered and not all(map(find_spec, CLUSTER_MODULES)):
        refuse("DATABASE_URL", f"a cluster needs more packages. {how_to_install('cluster')}")


def _check_single_sign_on(config: ServerConfig) -> None:
    if config.oidc_issuer or config.oidc_client_id or config.oidc_client_secret or config.oidc_required:
        for name in ("oidc_issuer", "oidc_client_id"):
            if not getattr(config, name):
                refuse(f"BROWSER_AGENT_{name.upper()}", "single sign-on from the environment needs it too.")


def _describe(problem: Any) -> str:
    name = str(problem["loc"][0])
    variable = variables(ServerConfig).get(name, name)
    places = [f" ({each.place})" for each in dot_env().statements if each.name.upper() == variable]
    place = places[-1] if places and variable not in map(str.upper, os.environ) else ""
    return f"{variable}: {problem['msg'].removeprefix('Value error, ')}{place}"


@cache
def load_config() -> ServerConfig:
    """Read the settings once. If one is bad, exit with a message that names its variable."""
    try:
        config = ServerConfig()
        config.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except ValidationError as error:
        sys.exit("Pilothouse cannot start. " + "\n".join(map(_describe, error.errors())))
    except OSError as error:
        refuse("BROWSER_AGENT_DATA_DIR", error)
    _check_cluster(config)
    _check_single_sign_on(config)
    return config
