"""Authentication and errors, the same for every route."""

import io
import logging
from importlib.metadata import version
from typing import Any, cast

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer

from dashboard.access import Principal
from dashboard.lib import json_files, json_input, outages
from dashboard.lib.errors import Refused
from dashboard.lib.spools import CHUNK_BYTES, chunks

logger = logging.getLogger(__name__)
NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`."
_CODES = {
    400: "bad_input",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    429: "too_many",
    500: "internal",
    503: "unavailable",
}


def error(status: int, message: str) -> JsonResponse:
    body = {"error": {"code": _CODES[status], "message": message}, "detail": message}
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else outages.headers_for(message)
    return JsonResponse(body, status=status, headers=headers)


def caller(request: HttpRequest) -> Principal:
    return cast(Principal, request.auth)  # type: ignore[attr-defined]


class Token(HttpBearer):
    async def __call__(self, request: HttpRequest) -> Any:
        """Async, or Ninja would take each command to a thread for it."""
        return super().__call__(request)

    def authenticate(self, request: HttpRequest, token: str) -> Principal | None:
        """Return the caller, whom `Handler` has already looked up."""
        return request.scope["principal"]  # type: ignore[attr-defined, no-any-return]


class _Json(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """Parse the JSON body. A null counts as a field that was left out."""
        if len(body := request.body) > CHUNK_BYTES:
            found = json_files.read_object(chunks(body))
            vars(request).update(_body=b"", _stream=io.BytesIO())  # a request can last for hours
        else:
            found = json_input.read_object(body)
        return {name: value for name, value in found.items() if value is not None}


api = NinjaAPI(
    title="Pilothouse", version=version("pilothouse"), auth=Token(), parser=_Json(), docs_url=None, openapi_url=None
)


def describe_api() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix="/")


@api.exception_handler(Exception)
def _respond(request: HttpRequest, exception: Exception) -> HttpResponse:
    match exception:
        case Refused():
            return error(exception.status, str(exception))
        case AuthenticationError():
            return error(401, NO_TOKEN)
        case ValidationError():
            return _respond(request, Refused.for_input(exception.errors))
        case HttpError() | MultiPartParserError():
            cause = exception.__cause__ or exception
            return error(400, f"The body could not be read as a JSON object or a form: {cause}")
    logger.error("%s %s failed", request.method, request.path, exc_info=exception)
    if outage := outages.explain(exception):
        return error(503, outage)
    return error(500, "Something failed inside Pilothouse. The server's log has the details.")


for _built_in in (AuthenticationError, ValidationError, HttpError):
    api.add_exception_handler(_built_in, _respond)  # type: ignore[arg-type]
