"""Installs what a checkout lacks: the environment, pinned dependencies and a browser.

With --dev, also what the tests need: their tools, the cluster's packages, Xvfb, PostgreSQL and Redis.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
sys.path.insert(0, str(ROOT))

from agentcore.browser.chromium.finder import INSTALL_HINT, installed_browser  # noqa: E402

_PACKAGE_MANAGERS = {
    "apt-get": [["update"], ["install", "-y"]],
    "dnf": [["install", "-y"]],
    "pacman": [["-S", "--noconfirm"]],
    "zypper": [["install", "-y"]],
}
# Exits with 3 unless a setting or an earlier download provides a browser.
_OTHER_BROWSER = """
from pathlib import Path
from playwright.sync_api import sync_playwright
from dashboard.config import load_config
config = load_config()
if not (config.browser_path or config.cdp_url):
    with sync_playwright() as playwright:
        raise SystemExit(0 if Path(playwright.chromium.executable_path).is_file() else 3)
"""
# Prints the extras that the settings ask for. With a bad setting it prints none, and the server names the setting.
_EXTRAS = "from dashboard.config import ServerConfig; print(*ServerConfig().extras)"


def run(step: str, *command: str | Path) -> bool:
    print(f"==> {step}", flush=True)
    return subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode == 0


def install_system_package(*packages: str) -> bool:
    """Only where that needs no password."""
    manager = next(filter(shutil.which, _PACKAGE_MANAGERS), None)
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not manager or (sudo and not (shutil.which("sudo") and run("Checking for sudo", *sudo, "true"))):
        return False
    *preparations, install = _PACKAGE_MANAGERS[manager]
    for arguments in preparations:
        run("Updating the list of packages", *sudo, manager, *arguments)
    return run(f"Installing {', '.join(packages)} with {manager}", *sudo, manager, *install, *packages)


def ensure_environment() -> None:
    def create() -> bool:
        return run("Creating the environment in .venv", sys.executable, "-m", "venv", "--clear", VENV)

    exists = PYTHON.exists() and (VENV / "bin/pip").exists()
    if not (exists or create() or (install_system_package("python3-venv") and create())):
        sys.exit("Python could not create an environment. On Debian and Ubuntu: sudo apt-get install python3-venv")


def ensure_dependencies(pins: Path) -> None:
    stamp = VENV / f"{pins.stem}.installed"
    wanted = hashlib.sha256(pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    pip = (PYTHON, "-m", "pip", "install", "--disable-pip-version-check")
    if not (
        run(f"Installing {pins.name}, which takes a minute or two", *pip, "-r", pins)
        and run("Installing Pilothouse", *pip, "--quiet", "--no-deps", "--editable", ROOT)
    ):
        sys.exit("The dependencies could not be installed. pip's messages above say why.")
    stamp.write_text(wanted)


def ensure_browser() -> None:
    if installed_browser():
        return
    status = subprocess.run([PYTHON, "-c", _OTHER_BROWSER], check=False).returncode
    if status == 0:
        return
    if status != 3:
        sys.exit(status)  # a bad setting, which the check has just named
    if run("Downloading Playwright's Chromium", PYTHON, "-m", "playwright", "install", "--no-shell", "chromium"):
        if sys.platform == "linux" and os.geteuid() == 0:
            run("Installing the libraries that it needs", PYTHON, "-m", "playwright", "install-deps", "chromium")
    elif not (install_system_package("chromium") and installed_browser()):
        sys.exit(INSTALL_HINT.replace("`python -m", f"`{PYTHON} -m"))


def wanted_extras() -> list[str]:
    return subprocess.run([PYTHON, "-c", _EXTRAS], capture_output=True, text=True, check=False).stdout.split()


def ensure_test_programs() -> None:
    """The tests fail, and say what to install, where this cannot."""
    present = {
        "xvfb": shutil.which("Xvfb"),
        "postgresql": shutil.which("initdb") or any(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        "redis-server": shutil.which("redis-server"),
        "procps": shutil.which("ps"),
    }
    if shutil.which("apt-get") and (missing := [package for package, found in present.items() if not found]):
        install_system_package(*missing)
    # Debian's, beside its Chromium. The tests are only slower without it.
    if Path("/usr/lib/chromium").is_dir() and shutil.which("apt-get") and not shutil.which("chromium-headless-shell"):
        install_system_package("chromium-headless-shell")


def main() -> None:
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two starts at once must not install over each other
        ensure_environment()
        ensure_dependencies(ROOT / "scripts/requirements.txt")
        for extra in ["cluster"] if "--dev" in sys.argv else wanted_extras():
            ensure_dependencies(ROOT / f"scripts/requirements-{extra}.txt")
        ensure_browser()
        if "--dev" in sys.argv:
            ensure_dependencies(ROOT / "scripts/requirements-dev.txt")
            ensure_test_programs()


if __name__ == "__main__":
    main()
