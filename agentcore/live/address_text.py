"""Turns the address bar's text into an address or a search."""

import re
from urllib.parse import quote_plus

from agentcore.actions.context import ActionContext
from agentcore.actions.navigation import full_address
from agentcore.security.network.sites import has_known_suffix, is_address
from agentcore.security.network.workspace_site import address_of

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(about|data|javascript|view-source|file):", re.IGNORECASE)
_SERVER = re.compile(
    r"(?:[^\s/@]+:[^\s/@]*@)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?P<port>:\d{1,5})?(?P<path>[/?#].*)?", re.I
)
_LOCAL = re.compile(r"(^|\.)localhost$|\.(local|internal|lan|test)$", re.IGNORECASE)


def is_meant_as_address(text: str) -> bool:
    if _SCHEME.match(text) or text.startswith(("/", "./")):
        return True
    if not (server := _SERVER.fullmatch(text)):
        return False
    host, path = server["host"].strip("[]"), server["path"] or ""
    if is_address(host) or _LOCAL.search(host) or has_known_suffix(host):
        return True
    return any(map(str.isalpha, host)) and " " not in path and (bool(server["port"]) or path.endswith("/"))


def address_for(text: str, search: str, context: ActionContext) -> str:
    text = text.strip()
    if search and not is_meant_as_address(text):
        text = search.replace("%s", quote_plus(text, errors="replace"))
    if text.startswith(("/", "./")) and (folder := context.workspace.path(text)).is_dir():
        return address_of(folder, context.workspace)
    return full_address(text, context)
