"""Writes, uploads and downloads workspace files, and downloads those that a result hands over."""

from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from ninja import File, Form, UploadedFile
from pydantic import BaseModel

from dashboard.api.base import api, caller
from dashboard.lib.json_files import TextContent
from dashboard.lib.spools import Content, size_of
from dashboard.presenters.exports import handed_file, workspace_file
from dashboard.services import permissions
from dashboard.services.records import workspaces
from dashboard.services.sessions import lifecycle

_FILESYSTEM = "/v1/sandboxes/{session_id}/filesystem"


class TextFile(BaseModel):
    path: str
    content: TextContent


def _write(request: HttpRequest, session_id: str, path: str, content: Content) -> dict[str, Any]:
    permissions.admit_file(session_id, caller(request))
    size = size_of(content)
    return {"path": workspaces.put(lifecycle.usable_session(session_id).pk, {path: content})[0], "size": size}


@api.put(f"{_FILESYSTEM}/files", summary="Write a text file", tags=["files"])
def put(request: HttpRequest, session_id: str, body: TextFile) -> dict[str, Any]:
    return _write(request, session_id, body.path, body.content)


@api.post(f"{_FILESYSTEM}/upload", summary="Upload a file", tags=["files"])
def upload(request: HttpRequest, session_id: str, file: File[UploadedFile], path: Form[str] = "") -> dict[str, Any]:
    path = path or request.GET.get("path", "")
    with file:
        return _write(request, session_id, path + str(file.name) if not path or path.endswith("/") else path, file)


@api.get(f"{_FILESYSTEM}/download", summary="Download a file", tags=["files"])
def download(request: HttpRequest, session_id: str, path: str) -> HttpResponseBase:
    permissions.check_files(session_id, caller(request))
    return workspace_file(session_id, path)


@api.get("/v1/sessions/{session_id}/results/{int:seq}/files/{int:number}", summary="A handed-over file", tags=["files"])
def download_handed_over(request: HttpRequest, session_id: str, seq: int, number: int) -> HttpResponseBase:
    return handed_file(session_id, seq, number)
