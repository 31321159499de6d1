"""Digests of what a card asks about, by which a new browser knows the same again. They cover unmasked values."""

import hashlib
import json
from email.parser import BytesHeaderParser
from email.policy import HTTP
from itertools import islice

from agentcore.errors import ActionError
from agentcore.security.gate.activity import Activity, GatedAction
from agentcore.security.gate.calls import Call
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY, MOST_FIELDS
from agentcore.security.gate.protocols.outline import boundary_of, multipart_spans
from agentcore.security.gate.questions import edits_in
from agentcore.workspace import Workspace

NOT_COMPARABLE = ""  # stands for a call of which a part cannot be known, and is the same as nothing
_Part = tuple[str, str, memoryview]  # of a multipart body: its name, its file's name and its content


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=sorted).encode()).hexdigest()


def _of_bytes(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def _as_text(content: memoryview) -> str:
    return str(content, "latin-1") if len(content) <= LARGEST_PARSED_BODY else _of_bytes(content)


def of_action(action: GatedAction, code: str) -> str:
    """The digest of an action that is asked about before it starts: a script, an export and so on."""
    intent, target = action.intent, action.intent.target
    place = "" if intent.verb == "navigate" else action.page_url
    control = action.use and action.use.model_dump()
    fields = [(each.label, each.name, each.value) for each in target.fields] if target else []
    edits = [(each.label, each.after) for each in target.edits] if target else []
    return _digest(code, action.tool, action.summary, intent.verb, intent.text, place, control, fields, edits)


def of_call(pending: PendingCall, activity: Activity, workspace: Workspace) -> str:
    """The digest of a call's `content`, and of what that leaves out of an unreadable body. It may read files."""
    call = pending.call
    if not call.unreadable:
        return _digest(call.content)
    parts = _parts_of(pending.data)
    if parts is None and not pending.is_partial:
        return _digest(call.content, _of_bytes(pending.data))
    # The browser withholds a file's content, so it is read from the workspace, from which the page got it.
    edits = [(each.label, each.after) for each in edits_in(pending)] if pending.is_partial else []
    if parts is None:
        names = [name for name in activity.uploads if any(name in after for _, after in edits)]
    else:
        names = [file for _, file, content in parts if file and not content and pending.is_partial]
    files = [_of_upload(name, activity, workspace) for name in names]
    if pending.is_partial and not (files and all(files)):
        return NOT_COMPARABLE
    if parts is None:
        return _digest(call.content, _of_bytes(pending.data), files, edits)
    texts = tuple((name, _as_text(content)) for name, file, content in parts if not file)
    values = Call(call.method, call.url, call.query, texts, sent_at=call.sent_at).lasting_fields
    return _digest(call.shape, values, [(name, file, _of_bytes(data)) for name, file, data in parts if file], files)


def _parts_of(data: bytes) -> list[_Part] | None:
    """Split a multipart body, whose boundary differs each time. Returns None for any other body."""
    boundary = boundary_of(data)
    if not (data.startswith(b"--") and data[-200:].rstrip().endswith(boundary + b"--")):
        return None
    spans, parts = list(islice(multipart_spans(data), MOST_FIELDS + 1))[:-1], []  # the last is the closing "--"
    if len(spans) == MOST_FIELDS or sum(end - start for (start, end), _ in spans) > LARGEST_PARSED_BODY:
        return None
    for (start, end), content in spans:
        head = BytesHeaderParser(policy=HTTP).parsebytes(data[start:end].lstrip())
        if head.defects or head.get_payload():
            return None
        name = str(head.get_param("name", "", header="content-disposition"))
        parts.append((name, head.get_filename(""), memoryview(data)[slice(*content)]))
    return parts or None


def _of_upload(name: str, activity: Activity, workspace: Workspace) -> str:
    """The digest of a file that was given to the page, unless it has changed since."""
    if not (upload := activity.uploads.get(name)):
        return NOT_COMPARABLE
    try:
        file = workspace.existing(str(upload["path"]))
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return digest if file.stat().st_mtime_ns == upload["modified"] else NOT_COMPARABLE
    except (ActionError, OSError):
        return NOT_COMPARABLE
