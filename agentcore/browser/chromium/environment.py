"""The environment of the browser and of other child processes. The server's own holds keys, so names are listed."""

import os
import sys
from fnmatch import fnmatchcase

_FOR_ALL = (
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TMP", "TEMP", "XDG_*"),
    *("LANG", "LANGUAGE", "LC_*", "LOCPATH", "LOCALE_ARCHIVE", "TZ", "TZDIR", "__CF_USER_TEXT_ENCODING"),
    *("FONTCONFIG_*", "FREETYPE_PROPERTIES"),
    *("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "DESKTOP_SESSION", "PULSE_SERVER"),
    *("GTK_*", "GDK_*", "XMODIFIERS", "XCURSOR_*", "LIBGL_*", "LIBVA_*", "MESA_*", "VK_ICD_FILENAMES"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("LD_LIBRARY_PATH", "NIX_LD", "NIX_LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
    *("CHROME_DEVEL_SANDBOX", "CHROME_CONFIG_HOME", "CHROMIUM_FLAGS"),
)
PYTHON = ("PYTHON*", "VIRTUAL_ENV")
PLAYWRIGHT = ("PLAYWRIGHT_*", "PW_*", "NODE_EXTRA_CA_CERTS", "NODE_OPTIONS", "DEBUG")
# A proxy's address can hold a password, so only a child that connects by itself gets these.
PROXIES = tuple(case(f"{name}_proxy") for name in ("http", "https", "all", "no") for case in (str.lower, str.upper))


def inherited(*more: str, source: dict[str, str] | None = None) -> dict[str, str]:
    """The variables that every child gets, and those that match the patterns in `more`."""
    patterns, variables = (*_FOR_ALL, *more), source or dict(os.environ)
    return {name: value for name, value in variables.items() if any(fnmatchcase(name, each) for each in patterns)}


def limit_playwrights_driver(*more: str) -> None:
    """Have the drivers that start from now on inherit no more than they need.

    Playwright has no option for this, so one of its functions is replaced. A version that has moved the function still
    works, with the whole environment in its driver and none of it in the browser.
    """
    transport, driver = (sys.modules.get(f"playwright._impl.{name}") for name in ("transport", "_driver"))
    if transport and (whole := getattr(driver, "get_driver_env", None)):
        vars(transport)["get_driver_env"] = lambda: inherited(*PLAYWRIGHT, *more, source=whole())
