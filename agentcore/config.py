"""Settings of the browser and the agent, read from the environment or `.env`."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import AfterValidator, AliasChoices, Field, ValidationInfo, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
PROXY_SCHEMES = ("http", "socks4", "socks5", "socks5h")


def check_url(url: str, *schemes: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
        raise ValueError(f"must be an address that starts with {' or '.join(f'{name}://' for name in schemes)}")
    return url


def check_proxy(url: str) -> str:
    return check_url(url if "://" in url else f"http://{url}", *PROXY_SCHEMES)


WebUrl = Annotated[str, AfterValidator(lambda url: check_url(url, "http", "https"))]
DebuggerUrl = Annotated[str, AfterValidator(lambda url: check_url(url, "http", "ws"))]
ProxyUrl = Annotated[str, AfterValidator(check_proxy)]


def _local_zone() -> ZoneInfo:
    try:
        return ZoneInfo(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError):  # such as a TZ that gives rules and no name
        return ZoneInfo("UTC")


def _unprefixed(name: str) -> Any:
    return Field(None, validation_alias=AliasChoices(name))


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BROWSER_AGENT_", env_file=".env", env_file_encoding="utf-8-sig", extra="ignore", frozen=True
    )

    openai_api_key: str | None = _unprefixed("OPENAI_API_KEY")
    openai_base_url: WebUrl | None = _unprefixed("OPENAI_BASE_URL")
    main_model: str | None = None
    main_use_screenshot: bool = True
    security_model: str | None = None
    security_use_screenshot: bool = False
    max_output_tokens: int | None = Field(None, ge=16)
    reasoning_effort: Effort | None = None
    model_silence_seconds: float = Field(120, gt=0)
    model_patience_seconds: float = Field(150, ge=0)  # with a rate limit
    time_zone: ZoneInfo = Field(default_factory=_local_zone)

    observation_tokens: int = Field(4000, ge=200)
    max_steps: int = Field(50, ge=1)
    max_minutes: float | None = Field(60, gt=0)
    max_tokens: int | None = Field(None, ge=1)
    max_cost: float | None = Field(None, gt=0)
    max_retries_per_step: int = Field(3, ge=0)
    max_stuck_steps: int = Field(4, ge=1)
    approval_timeout_seconds: float = Field(900, gt=0)
    scheduled_hold_seconds: float = Field(60, gt=0)  # for which a scheduled run keeps its browser while a card waits
    scheduled_approval_hours: float = Field(24, gt=0, le=24 * 30)

    browser_mode: Literal["headless", "local_chrome"] = "headless"
    browser_path: Path | None = None
    cdp_url: DebuggerUrl | None = None
    viewport_width: int = Field(1280, ge=200, le=4096)
    viewport_height: int = Field(900, ge=200, le=4096)
    navigation_timeout_ms: int = Field(30_000, ge=100)
    screenshot_quality: int = Field(75, ge=1, le=100)
    locale: str | None = Field(None, pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")
    allow_private_network: bool = False

    http_proxy: ProxyUrl | None = _unprefixed("HTTP_PROXY")
    https_proxy: ProxyUrl | None = _unprefixed("HTTPS_PROXY")
    all_proxy: ProxyUrl | None = _unprefixed("ALL_PROXY")
    no_proxy: str | None = _unprefixed("NO_PROXY")

    @field_validator("*", mode="before")
    @classmethod
    def _empty_means_unset(cls, value: object, info: ValidationInfo) -> object:
        if value == "" and info.field_name != "security_model":
            raise PydanticUseDefault
        return value

    @field_validator("browser_path")
    @classmethod
    def _browser_exists(cls, path: Path | None) -> Path | None:
        if path and not path.is_file():
            raise ValueError(f"there is no program at {path}")
        return path
