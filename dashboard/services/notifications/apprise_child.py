"""A program that reads one Apprise address and may send one message to it. Its job and its answer are JSON.

Apprise has hundreds of services, with options that name further hosts and files. So the address of someone who is no
admin is not inspected: the process is confined instead. It connects only through the egress listener, opens only
libraries' files, and starts nothing. A process of its own can also be ended, and keeps Apprise out of the server.
"""

import _socket
import json
import logging
import mimetypes
import os
import signal
import smtplib
import socket
import sys
import sysconfig
import zoneinfo
from pathlib import Path
from typing import Any, NoReturn

import apprise
from apprise.conversion import text_to_markdown
from apprise.manager_plugins import NotificationManager
from apprise.plugins.email import NotifyEmail

_NO_FILES = "Only an admin’s address may name a file or a template."
_NOT_LOCAL = "Only an admin may use this service. Others may use web services and mail."
_FORBIDDEN_EVENTS = (
    *("subprocess.", "os.system", "os.exec", "os.posix_spawn", "os.fork", "ctypes.", "syslog."),
    *("socket.sendto", "socket.sendmsg"),
)
problems: list[str] = []  # the first is the cause


def _cause(error: BaseException | None) -> str:
    """The system's or the mail server's reason, which Apprise's warnings leave out."""
    while error:
        if isinstance(error, smtplib.SMTPResponseException):
            return f" (the mail server answered {error.smtp_code}: {os.fsdecode(error.smtp_error)})"
        if isinstance(error, OSError) and error.strerror:
            return f" ({error.strerror})"
        error = error.__cause__ or error.__context__
    return ""


class _KeepWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        problems.append(record.getMessage() + _cause(sys.exception()))


def _refuse(why: str) -> NoReturn:
    problems.insert(0, why)  # Apprise may catch the error, and report something vaguer
    raise PermissionError(why)


def _connect_through(listener: tuple[str, int | None]) -> None:
    """Send every connection to the SOCKS5 listener, by name. The listener resolves it, checks it and dials."""

    def unresolved(host: str, port: int, *_: Any, **__: Any) -> list[Any]:
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (host, int(port)))]

    def connect(client: socket.socket, address: Any) -> None:
        name, port = address[0].encode("idna"), address[1]
        _socket.socket.connect(client, listener)
        _socket.socket.sendall(client, b"\x05\x01\x00\x05\x01\x00\x03" + bytes([len(name)]) + name + port.to_bytes(2))
        reply = b""
        while len(reply) < 12 and (part := _socket.socket.recv(client, 12 - len(reply))):
            reply += part
        if reply[2:4] != b"\x05\x00":
            raise ConnectionRefusedError

    socket.getaddrinfo = unresolved  # type: ignore[assignment]
    socket.socket.connect = connect  # type: ignore[assignment, method-assign]


def _confine(egress_port: int | None) -> None:
    listener = ("127.0.0.1", egress_port)
    folders = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(apprise.__file__).parents[1])]
    readable = [Path(each).resolve() for each in (*folders, *zoneinfo.TZPATH)]

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith(_FORBIDDEN_EVENTS) or (event == "socket.connect" and arguments[1] != listener):
            _refuse(_NOT_LOCAL)
        if event == "open" and not isinstance(arguments[0], int):
            path = Path(os.fsdecode(arguments[0])).resolve()
            if arguments[2] & (os.O_WRONLY | os.O_RDWR) or not any(map(path.is_relative_to, readable)):
                _refuse(_NO_FILES)

    NotificationManager().load_modules()
    mimetypes.init()
    sys.dont_write_bytecode = True
    os.environ["NETRC"] = ""  # or `requests` would send the server's own passwords
    # Options read files as attachments. Refusing here tells the person at once, and hides which files exist.
    apprise.AppriseAttachment.add = lambda *_, **__: _refuse(_NO_FILES)  # type: ignore[method-assign]
    _connect_through(listener)
    sys.addaudithook(audit)


def _is_web_or_mail(service: apprise.NotifyBase) -> bool:
    """Other services act on this machine, or may use libraries whose calls an audit hook does not see."""
    own_classes = [each for each in type(service).__mro__ if each not in apprise.NotifyBase.__mro__]
    return NotifyEmail in own_classes or any(hasattr(sys.modules[each.__module__], "requests") for each in own_classes)


def _describe(service: Any) -> dict[str, Any]:
    """Many services keep a key where a host would be, so a host is given only if it is surely one."""
    host = (service.host or "").lower()
    is_host = "host" in service.template_tokens and (host == "localhost" or "." in host or ":" in host)
    shown = host.strip("[]") if is_host and host in service.url(privacy=True).lower() else ""
    return {"name": str(service.service_name), "host": shown, "port": service.port or (443 if service.secure else 80)}


def _notify(service: Any, title: str, text: str, link: str) -> bool:
    """A service that takes no plain text gets Markdown, since Apprise would escape the link with the rest."""
    formats = service.notify_format if isinstance(service.notify_format, tuple) else (service.notify_format,)
    if apprise.NotifyFormat.TEXT in formats:
        return bool(apprise.Apprise(service).notify(f"{text}\n{link}", title, body_format="text"))
    body = f"{text_to_markdown(text)}\n\n[{text_to_markdown(link)}]({link})"
    return bool(apprise.Apprise(service).notify(body, title, body_format="markdown"))


def _run(job: dict[str, Any]) -> dict[str, Any]:
    asset = apprise.AppriseAsset(app_id="Pilothouse", app_desc="Pilothouse", async_mode=False)
    if job["confined"]:
        _confine(job.get("egress_port"))
    service: Any = apprise.Apprise.instantiate(job["address"], asset, suppress_exceptions=False)
    if service is None:
        return {"problem": "Apprise cannot use this address. Compare it with the examples."}
    if job["confined"] and not _is_web_or_mail(service):
        return {"problem": _NOT_LOCAL}
    service.optional, service.retry = False, 0  # the outbox retries, and needs the true outcome
    problems.clear()
    sent = "message" not in job or _notify(service, **job["message"])
    return _describe(service) | {"problem": "" if sent else next(iter(problems), "The service did not take it.")}


def main() -> None:
    job, output = json.load(sys.stdin), sys.stdout
    sys.stdout = sys.stderr
    signal.alarm(job["seconds"])  # in case the server has died
    logging.getLogger("apprise").addHandler(_KeepWarnings(logging.WARNING))
    try:
        answer = _run(job)
    except Exception as error:
        answer = {"problem": next(iter(problems), str(error) or type(error).__name__)}
    json.dump(answer, output)
    output.flush()


if __name__ == "__main__":
    main()
