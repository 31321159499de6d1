"""Finds a Chromium-based browser on this machine. Imports only the standard library: set-up scripts use it too."""

import shutil
from pathlib import Path

_COMMANDS = ("google-chrome-stable", "google-chrome", "microsoft-edge", "chromium", "chromium-browser")
_APPLICATIONS = ("Google Chrome", "Microsoft Edge", "Chromium")

INSTALL_HINT = (
    "No browser was found. Install Chrome, Edge or Chromium (Debian: `sudo apt-get install chromium`; "
    "macOS: `brew install --cask google-chrome`; anywhere: `python -m playwright install chromium`), "
    "or set BROWSER_AGENT_BROWSER_PATH."
)


def installed_browser() -> Path | None:
    for command in _COMMANDS:
        if (found := shutil.which(command)) and not _is_missing_snap(Path(found)):
            return Path(found)
    bundles = (
        folder / f"{name}.app/Contents/MacOS/{name}"
        for name in _APPLICATIONS
        for folder in (Path("/Applications"), Path.home() / "Applications")
    )
    return next((bundle for bundle in bundles if bundle.is_file()), None)


def _is_missing_snap(program: Path) -> bool:
    """Ubuntu's package is a script that only tells the reader to install the snap."""
    with program.open("rb") as file:
        return b"snap install" in file.read(2048) and not Path("/snap/bin/chromium").exists()
