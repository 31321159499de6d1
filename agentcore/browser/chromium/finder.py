"""Finds Chromium-based browsers on this machine. Imports only the standard library: set-up scripts use it too."""

import shutil
from collections.abc import Iterator
from pathlib import Path

PLAYWRIGHTS = "Playwright’s Chromium"
_COMMANDS = {
    "Google Chrome": ("google-chrome-stable", "google-chrome"),
    "Microsoft Edge": ("microsoft-edge",),
    "Chromium": ("chromium", "chromium-browser"),
}

INSTALL_HINT = (
    "No browser was found. Install one in Settings, or Chrome, Edge or Chromium yourself (Debian: "
    "`sudo apt-get install chromium`; macOS: `brew install --cask google-chrome`; anywhere: "
    "`python -m playwright install chromium`), or set BROWSER_AGENT_BROWSER_PATH."
)


def installed_browsers() -> dict[str, Path]:
    """The installed browsers' programs by name, the preferred one first."""
    return {name: program for name in _COMMANDS if (program := next(_programs(name), None))}


def installed_browser() -> Path | None:
    return next(iter(installed_browsers().values()), None)


def _programs(name: str) -> Iterator[Path]:
    for command in _COMMANDS[name]:
        if (found := shutil.which(command)) and not _is_missing_snap(Path(found)):
            yield Path(found)
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        if (bundle := folder / f"{name}.app/Contents/MacOS/{name}").is_file():
            yield bundle


def _is_missing_snap(program: Path) -> bool:
    """Whether the program is Ubuntu's stub, which only tells the user to install the snap."""
    with program.open("rb") as file:
        return b"snap install" in file.read(2048) and not Path("/snap/bin/chromium").exists()
