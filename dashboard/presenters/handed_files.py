"""The files of a result, for a page and for the API. One without a copy can be had only from the workspace."""

from typing import Any
from urllib.parse import urlencode

from dashboard.models import Event
from dashboard.services.records import handed_over


def listed(result: Event) -> list[dict[str, Any]]:
    files = handed_over.copies_in(result)
    return [{"path": path, "name": path.rpartition("/")[2], **copy} for path, copy in files]


def for_api(result: Event) -> list[dict[str, Any]]:
    def url(number: int, file: dict[str, Any]) -> str:
        if "stored_as" in file:
            return f"/v1/sessions/{result.session_id}/results/{result.seq}/files/{number}"
        return f"/v1/sandboxes/{result.session_id}/filesystem/download?{urlencode({'path': file['path']})}"

    return [{"name": file["name"], "url": url(number, file)} for number, file in enumerate(listed(result))]
