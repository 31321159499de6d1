"""Unwraps the messages of socket protocols such as Socket.IO, and recognizes housekeeping such as pings."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_SEPARATOR = b"\x1e"
_BARE_KEEPALIVE = re.compile(rb'[23]probe|"?(p[io]ng|heartbeat|keep-?alive)"?|\r?\n|\xc0\x00|\x02\x91\x06|', re.I)
_ENGINE_IO_HOUSEKEEPING = re.compile(rb"[156]|[23](probe)?|4[01](/[^,]*,?)?(\{.*\})?|43(/[^,]*,)?\d+\[\]", re.S)
_SOCKET_IO_PACKET = re.compile(rb"4[23](?:/[^,]*,)?\d*(\[.*)", re.S)
_KIND_KEYS = ("type", "event", "msg", "action", "op", "method", "cmd")
_PING = re.compile(r"(pusher:)?p[io]ng|heartbeat|keep.?alive|ka", re.I)
_ACKNOWLEDGEMENT = re.compile(r"ack", re.I)
_POSITION_KEY = re.compile(
    r"(client|connection|session|(next|last)_?message|msg)_?id|seq\w*|offset|t|ts|time(stamp)?", re.I
)
_PING_KEYS = {"id", "ref", "jsonrpc"}  # in an acknowledgement, a bare id could be an alarm's


@dataclass(frozen=True)
class Packet:
    """One member of a message. `name` is the event, where the envelope names one."""

    payload: bytes
    name: str = ""
    housekeeping: bool = False


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _only_keeps_alive(kind: object, rest: object) -> bool:
    """Whether a message is a ping or an acknowledgement that carries nothing but its position in the stream."""
    if not (isinstance(kind, str) and isinstance(rest, dict)):
        return False
    others = {key for key, value in rest.items() if value not in ({}, [], None) and not _POSITION_KEY.fullmatch(key)}
    return others <= _PING_KEYS if _PING.fullmatch(kind) else bool(_ACKNOWLEDGEMENT.fullmatch(kind)) and not others


def _socket_io(data: bytes, url: str) -> list[Packet] | None:
    is_declared = "EIO=" in url
    packets = []
    for part in data.split(_SEPARATOR):
        if is_declared and _ENGINE_IO_HOUSEKEEPING.fullmatch(part):
            packets.append(Packet(b"", housekeeping=True))
        elif found := _SOCKET_IO_PACKET.fullmatch(part):
            packets.append(_event(found[1], is_named=part.startswith(b"42")))
        else:
            return None
    return packets


def _event(payload: bytes, *, is_named: bool) -> Packet:
    match _parsed(payload):
        case [str(name), *arguments] if is_named:
            if len(arguments) <= 1 and _only_keeps_alive(name, arguments[0] if arguments else {}):
                return Packet(b"", housekeeping=True)
            return Packet(payload, name[:80])
    return Packet(payload)


def _is_signalr(data: bytes) -> bool:
    return data.startswith(b"{") and data.endswith(b"}" + _SEPARATOR)


def _signalr(data: bytes, url: str) -> list[Packet] | None:
    if not _is_signalr(data):
        return None
    packets = []
    for part in data.split(_SEPARATOR)[:-1]:
        match _parsed(part):
            case {"type": 6 | 7 | 8 | 9} | {"protocol": str(), "version": int()}:
                packets.append(Packet(b"", housekeeping=True))
            case _:
                packets.append(Packet(part))
    return packets


def _sockjs(data: bytes, url: str) -> list[Packet] | None:
    if not re.search(r"/\d{3}/\w{8}/(websocket|xhr_send)(\?|$)", url):
        return None
    messages = _parsed(data)
    if not (isinstance(messages, list) and messages and all(isinstance(each, str) for each in messages)):
        return None
    return [packet for each in messages for packet in open_envelope(each.encode(errors="replace"), "")]


def _json_protocols(data: bytes, url: str) -> list[Packet] | None:
    """Unwrap GraphQL's two socket protocols, Phoenix, and the many that send `{"type": "ping"}`."""
    match _parsed(data):
        case {"type": "subscribe" | "start", "payload": {"query": str()} as operation}:
            return [Packet(json.dumps(operation).encode())]
        case {"type": "connection_init" | "connection_terminate"} | [_, _, "phoenix", "heartbeat", dict()]:
            return [Packet(b"", housekeeping=True)]
        case {"type": "complete" | "stop", "id": _, **rest} if not rest and "graphql" in url.lower():
            return [Packet(b"", housekeeping=True)]
        case [str() | None, str(), str(), str(event), dict(payload)]:
            names = [event, *([payload["event"]] if isinstance(payload.get("event"), str) else [])]
            return [Packet(data, " ".join(names)[:80])]
        case dict(message):
            for key in _KIND_KEYS:
                if _only_keeps_alive(message.get(key), {other: message[other] for other in message if other != key}):
                    return [Packet(b"", housekeeping=True)]
    return None


_ENVELOPES: tuple[Callable[[bytes, str], list[Packet] | None], ...] = (_socket_io, _signalr, _sockjs, _json_protocols)


def open_envelope(data: bytes, url: str) -> list[Packet]:
    for envelope in _ENVELOPES:
        if packets := envelope(data, url):
            return packets
    # The payload is kept even for a keepalive, since "ping" may also be what the agent typed.
    return [Packet(data, housekeeping=bool(_BARE_KEEPALIVE.fullmatch(data)))]


def travels_by_http(url: str, data: bytes) -> bool:
    """Whether a POST is a socket protocol's HTTP fallback, such as long polling."""
    return _is_signalr(data) or bool(re.search(r"[?&]EIO=\d&transport=polling|/\d{3}/\w{8}/xhr_send(\?|$)", url))
