"""Django's settings. What an operator can change is in config.py."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dashboard.config import LOOPBACK_NAMES, load_config
from dashboard.lib import outages

_config = load_config()
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent  # a wheel, or a checkout
_public = urlsplit(_config.public_url or "")

DEBUG = False
SECRET_KEY = _config.key("django")
if _public.hostname or _config.host in LOOPBACK_NAMES:
    ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [_public.hostname])]
else:
    ALLOWED_HOSTS = ["*"]  # reachable from the network under names that we cannot know
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if _public.hostname else []

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "dashboard",
]
MIDDLEWARE = [
    "dashboard.middleware.security_headers",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "dashboard.middleware.Authentication",
    "django_htmx.middleware.HtmxMiddleware",
    "dashboard.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "dashboard.middleware.ExplainRefusals",
]
ROOT_URLCONF = "dashboard.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.middleware.abilities",
            ],
            "builtins": ["django.templatetags.static", "dashboard.presenters.filters", "dashboard.presenters.cards"],
        },
    }
]

DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": _config.folder / "pilothouse.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": {"BACKEND": "dashboard.backends.memory_layer.MemoryLayer", "CONFIG": {"capacity": 1000}}}
MEDIA_ROOT = _config.folder / "pictures"
_storage = {"BACKEND": "django.core.files.storage.FileSystemStorage"}

if _config.database_url:
    from dashboard.backends.postgres import database_settings

    INSTALLED_APPS.append("procrastinate.contrib.django")
    DATABASES["default"] = database_settings(_config.database_url, _config.worker_timeout_seconds)
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "dashboard.backends.layer.RedisLayer",
        # Redis shares its channels between its databases, so each installation names its own.
        "CONFIG": {"url": _config.redis_url, "prefix": f"pilothouse-{_config.key('channels')[:8]}-"},
    }
    _storage = {"BACKEND": "dashboard.backends.storage.DatabaseStorage"}

STORAGES = {
    "default": _config.storage or _storage,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False
SERVESTATIC_MAX_AGE = 0

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "fleet"
LOGOUT_REDIRECT_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Browsers share cookies between the ports of a host, so each installation names its own.
_suffix = hashlib.sha256(f"cookies {SECRET_KEY}".encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"pilothouse_{_suffix}"
SESSION_COOKIE_SECURE = _public.scheme == "https"
SESSION_COOKIE_AGE = 30 * 24 * 3600
CSRF_USE_SESSIONS = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_MEMORY_SIZE = 60 * 1024 * 1024

TIME_ZONE = "UTC"
USE_I18N = False
_log_format = _config.log_format or ("json" if _config.clustered else "text")
_log_level = _config.log_level or ("info" if _log_format == "json" else "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": ["levelname", "name", "process", "message"],
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "time",
        },
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _log_format, "filters": [outages.briefly]}},
    # Below this level, libraries log addresses and bodies, which can hold secrets.
    "root": {"handlers": ["console"], "level": "ERROR" if _log_level == "error" else "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},  # it reports each attempt to reconnect
        "agentcore": {"level": _log_level.upper()},
        "dashboard": {"level": _log_level.upper()},
    },
}
