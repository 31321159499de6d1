"""Maps a command's words to its action."""

import base64
import difflib
import re
from typing import Any

from agentcore.actions.registry import Action, build
from agentcore.browser.reading.elements import Query, Target
from agentcore.errors import NotUnderstood

USAGE = {
    "open": "open URL",
    "back": "back",
    "forward": "forward",
    "reload": "reload",
    "close": "close",
    "set": "set viewport W H",
    "connect": "connect PORT",
    "snapshot": "snapshot [-i] [-c] [-C] [-d N] [-s CSS] [REF]",
    **{name: f"{name} T" for name in ("dblclick", "focus", "hover", "check", "uncheck", "scrollintoview")},
    "click": "click T [--button right|middle]",
    "fill": "fill T TEXT",
    "type": "type T TEXT",
    "replace": "replace T OLD NEW [--all]",
    "paste": "paste T TEXT [--html | --markdown]",
    "caret": "caret T after|before|select [PHRASE]",
    "keyboard": "keyboard type TEXT",
    "press": "press KEY...",
    **{name: f"{name} KEY" for name in ("keydown", "keyup")},
    "select": "select T VALUE...",
    "drag": "drag T T",
    "upload": "upload T FILE...",
    "scroll": "scroll up|down|left|right [PX] [--in T]",
    "extract": "extract T PATH [--append]",
    "get": "get text|html|value|box|styles T, get attr T NAME, get title|url, get count CSS",
    "is": "is visible|enabled|checked T",
    "screenshot": "screenshot [--full] [PATH]",
    "pdf": "pdf PATH",
    "record": "record start PATH, record stop",
    "wait": "wait T|MS, wait --text TEXT, wait --url GLOB, wait --load STATE, wait --fn JS",
    "tab": "tab, tab new [URL], tab N, tab close [N]",
    "window": "window new",
    "frame": "frame CSS|main",
    "dialog": "dialog accept [TEXT], dialog dismiss",
    "cookies": "cookies, cookies set NAME VALUE, cookies clear",
    "storage": "storage local|session [KEY | set K V | clear]",
    "state": "state save|load PATH",
    "network": "network route URL [--abort | --body JSON], network unroute [URL], network requests [--filter TEXT]",
    "find": "find role|text|label|placeholder|testid VALUE ACTION [ARG] [--name N] [--exact], "
    "find first|last CSS ACTION [ARG], find nth N CSS ACTION [ARG]",
    "eval": "eval JS, eval -b BASE64",
}
_ALIASES = {"goto": "open", "navigate": "open", "scrollinto": "scrollintoview"}
_WAIT_FLAGS = {"--text": "text", "-t": "text", "--url": "url", "-u": "url", "--load": "load", "-l": "load"}

Call = tuple[str, dict[str, Any]]


def to_action(words: list[str]) -> Action:
    name = _ALIASES.get(words[0], words[0])
    if name not in USAGE:
        nearest = difflib.get_close_matches(name.lower(), [*USAGE, *_ALIASES], n=1, cutoff=0.5)
        hint = f"Did you mean: {USAGE[_ALIASES.get(nearest[0], nearest[0])]}" if nearest else f"Try: {', '.join(USAGE)}"
        raise NotUnderstood(f'There is no command "{name[:40]}". {hint}')
    try:
        for family in _FAMILIES:
            if call := family([name, *words[1:]]):
                return build(*call)
    except NotUnderstood as error:
        raise NotUnderstood(f"{error} Usage: {USAGE[name]}") from None
    raise NotUnderstood(f"Usage: {USAGE[name]}")


def _take(words: list[str], *flags: str, valued: bool = False) -> str | None:
    """Removes a flag from the words, and returns its value."""
    for index, word in enumerate(words):
        if word in flags:
            if valued and index + 1 == len(words):
                raise NotUnderstood(f"{word} needs a value.")
            value = words[index + valued]
            del words[index : index + 1 + valued]
            return value
    return None


def _browser(words: list[str]) -> Call | None:
    match words:
        case ["open", url]:
            return "navigate", {"url": url}
        case ["back" | "forward" as way]:
            return f"go_{way}", {}
        case ["reload"]:
            return "reload", {}
        case ["close"]:
            return "close_browser", {}
        case ["set", "viewport", width, height]:
            return "resize", {"width": width, "height": height}
        case ["connect", port]:
            return "connect", {"port": port}
        case ["tab"] | ["tab", "list"]:
            return "get_tabs", {}
        case ["tab" | "window", "new", *url] if len(url) <= 1:
            return "new_tab", {"url": next(iter(url), None)}
        case ["tab", "close", *index] if len(index) <= 1:
            return "close_tab", {"index": next(iter(index), None)}
        case ["tab", index]:
            return "switch_tab", {"index": index}
        case ["frame", target]:
            return "frame", {"ref": None if target == "main" else target}
        case ["dialog", "accept", *text]:
            return "dialog", {"text": " ".join(text) if text else None}
        case ["dialog", "dismiss"]:
            return "dialog", {"accept": False}
    return None


def _on_target(verb: str, ref: Target, rest: list[str]) -> Call | None:
    match verb, rest:
        case "click" | "focus" | "hover", []:
            return verb, {"ref": ref}
        case "click", ["--button", button]:
            return "click", {"ref": ref, "button": button}
        case "dblclick", []:
            return "double_click", {"ref": ref}
        case "scrollintoview", []:
            return "scroll_into_view", {"ref": ref}
        case "check" | "uncheck", []:
            return "toggle", {"ref": ref, "checked": verb == "check"}
        case "fill" | "type", [_, *_]:
            return "type_text" if verb == "fill" else "append_text", {"ref": ref, "text": " ".join(rest)}
        case "replace", ([old, new] | [old, new, "--all"] | ["--all", old, new]):
            return "replace_text", {"ref": ref, "old": old, "new": new, "all": len(rest) == 3}
        case "paste", ([*text, "--html" | "--markdown" as flag] | ["--html" | "--markdown" as flag, *text]):
            return ("paste", {"ref": ref, "text": " ".join(text), "format": flag[2:]}) if text else None
        case "paste", [_, *_]:
            return "paste", {"ref": ref, "text": " ".join(rest)}
        case "caret", ["after" | "before" | "select" as where, *phrase]:
            return "place_caret", {"ref": ref, "where": where, "phrase": " ".join(phrase)}
        case "extract", ([path] | [path, "--append"] | ["--append", path]) if path != "--append":
            return "extract", {"ref": ref, "path": path, "append": len(rest) == 2}
        case "select", [_, *_]:
            return "select", {"ref": ref, "values": rest}
        case "upload", [_, *_]:
            return "file_upload", {"ref": ref, "paths": rest}
        case "drag", [destination]:
            return "drag", {"ref": ref, "to": destination}
        case "text", []:
            return "get", {"what": "text", "ref": ref}
    return None


def _input(words: list[str]) -> Call | None:
    pane = _take(words, "--in", valued=True) if words[0] == "scroll" else None
    match words:
        case ["press", key]:
            return "press_key", {"key": key}
        case ["press", *keys] if keys:
            return "press_keys", {"keys": keys}
        case ["keyboard", "type", *text] if text:
            return "keyboard_type", {"text": " ".join(text)}
        case ["keydown" | "keyup" as verb, key]:
            return "move_key", {"key": key, "motion": verb.removeprefix("key")}
        case ["scroll", direction, *pixels] if len(pixels) <= 1:
            return "scroll", {"direction": direction, "pixels": next(iter(pixels), None), "ref": pane}
        case [verb, target, *rest]:
            return _on_target(verb, target, rest)
    return None


def _find(words: list[str]) -> Call | None:
    if words[0] != "find":
        return None
    name, exact = _take(words, "--name", valued=True), bool(_take(words, "--exact"))
    match words[1:]:
        case ["role" | "text" | "label" | "placeholder" | "testid" as by, value, verb, *rest]:
            query = Query.model_validate({"by": by, "value": value, "name": name, "exact": exact})
        case ["first" | "last" as end, selector, verb, *rest]:
            query = Query(by="css", value=selector, nth=0 if end == "first" else -1)
        case ["nth", number, selector, verb, *rest] if re.fullmatch(r"-?[0-9]{1,9}", number):
            query = Query(by="css", value=selector, nth=int(number))
        case _:
            return None
    return _on_target(_ALIASES.get(verb, verb), query, rest)


def _snapshot(words: list[str]) -> Call | None:
    if words[0] != "snapshot":
        return None
    _take(words, "-C", "--cursor")
    options = {
        "controls_only": bool(_take(words, "-i", "--interactive")),
        "compact": bool(_take(words, "-c", "--compact")),
        "depth": _take(words, "-d", "--depth", valued=True),
        "scope": _take(words, "-s", "--selector", valued=True),
    }
    if len(words) == 2 and not options["scope"] and not words[1].startswith("-"):
        options["scope"] = words.pop()
    return ("whole_snapshot", options) if len(words) == 1 else None


def _reading(words: list[str]) -> Call | None:
    full = words[0] == "screenshot" and bool(_take(words, "--full", "-f"))
    match words:
        case ["get", "text" | "html" | "value" | "box" | "styles" as what, target]:
            return "get", {"what": what, "ref": target}
        case ["is", "visible" | "enabled" | "checked" as what, target]:
            return "get", {"what": what, "ref": target}
        case ["get", "attr", target, attribute]:
            return "get", {"what": "attr", "ref": target, "attribute": attribute}
        case ["get", "title" | "url" as what]:
            return "get_page", {"what": what}
        case ["get", "count", selector]:
            return "count", {"selector": selector}
        case ["screenshot", *path] if len(path) <= 1 and not "".join(path).startswith("-"):
            return "screenshot", {"path": next(iter(path), None), "full": full}
        case ["pdf", path]:
            return "pdf", {"path": path}
        case ["record", "start", path]:
            return "start_recording", {"path": path}
        case ["record", "stop"]:
            return "stop_recording", {}
    return None


def _waiting(words: list[str]) -> Call | None:
    match words:
        case ["wait", milliseconds] if re.fullmatch(r"[0-9]{1,9}", milliseconds):
            return "wait", {"seconds": int(milliseconds) / 1000}
        case ["wait", target] if target and not target.startswith("-"):
            return "wait_for", {"ref": target}
        case ["wait", "--fn" | "-f", source]:
            return "wait_until", {"source": source}
        case ["wait", flag, value] if flag in _WAIT_FLAGS and value:
            return "wait_for", {_WAIT_FLAGS[flag]: value}
    return None


def _storage(words: list[str]) -> Call | None:
    match words:
        case ["cookies"] | ["cookies", "get"]:
            return "get_cookies", {}
        case ["cookies", "set", name, value]:
            return "set_cookie", {"name": name, "value": value}
        case ["cookies", "clear"]:
            return "clear_cookies", {}
        case ["storage", area, "set", key, value]:
            return "set_storage", {"area": area, "key": key, "value": value}
        case ["storage", area, "clear"]:
            return "set_storage", {"area": area}
        case ["storage", area, *key] if len(key) <= 1:
            return "get_storage", {"area": area, "key": next(iter(key), None)}
        case ["state", "save" | "load" as verb, path]:
            return f"{verb}_state", {"path": path}
    return None


def _scripting(words: list[str]) -> Call | None:
    match words:
        case ["eval", "-b" | "--base64", encoded]:
            try:
                return "eval", {"source": base64.b64decode(encoded, validate=True).decode()}
            except ValueError:
                raise NotUnderstood("That is not UTF-8 text in Base64.") from None
        case ["eval", source] if source not in ("-b", "--base64"):
            return "eval", {"source": source}
        case ["network", "route", pattern]:
            return "route", {"pattern": pattern}
        case ["network", "route", pattern, "--abort"]:
            return "route", {"pattern": pattern, "abort": True}
        case ["network", "route", pattern, "--body", body]:
            return "route", {"pattern": pattern, "body": body}
        case ["network", "unroute", *pattern] if len(pattern) <= 1:
            return "unroute", {"pattern": next(iter(pattern), None)}
        case ["network", "requests"]:
            return "network_log", {}
        case ["network", "requests", "--filter", text]:
            return "network_log", {"filter": text}
    return None


_FAMILIES = (_browser, _input, _find, _snapshot, _reading, _waiting, _storage, _scripting)
