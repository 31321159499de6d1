"""The list of analytics and error-reporting addresses."""

from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from agentcore.security.network.sites import matches_host

BUNDLED = Path(__file__).with_name("telemetry.txt")


class Telemetry:
    def __init__(self, file: Path = BUNDLED) -> None:
        self._entries: list[tuple[str, str, bool]] = []  # host, path pattern, and whether only for beacons
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            if words := line.partition("#")[0].split():
                host, slash, path = words[-1].split("://")[-1].partition("/")
                self._entries.append((host.lower(), slash + path if path else "*", words[0] == "beacon"))

    def lists(self, url: str, *, beacon: bool) -> bool:
        path = urlsplit(url).path
        return any(
            (beacon or not beacons_only) and fnmatchcase(path, pattern) and (host == "*" or matches_host(url, [host]))
            for host, pattern, beacons_only in self._entries
        )
