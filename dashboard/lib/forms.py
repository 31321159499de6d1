"""Reads the dashboard's forms into pydantic models. An error names the label that the field has on the screen."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, get_origin

from django.forms.utils import pretty_name
from django.http import HttpRequest
from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails

from agentcore.errors import NotUnderstood
from dashboard.lib.errors import Refused

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[int | str, ...]
_TYPED_LISTS = ("sites", "allowed_sites", "blocked_sites")  # one input, with commas or spaces between the items


def read(request: HttpRequest, model: type[Model], /, **labels: str) -> Model:
    """Validate the posted form, or a GET's query. A field with no entry in `labels` is labelled with its name."""
    form, values = request.POST if request.method == "POST" else request.GET, dict[str, Any]()
    for name, info in model.model_fields.items():
        if name in _TYPED_LISTS:
            values[name] = re.findall(r"[^\s,]+", form.get(name, ""))
        elif get_origin(info.annotation) is list:
            values[name] = form.getlist(name)
        elif form.get(name) or (name in form and info.annotation in (str, str | None)):  # only text can be empty
            values[name] = form[name]
    return validate(model, values, **labels)


def field(request: HttpRequest, name: str, kind: Any = str, label: str = "") -> Any:
    """Read one field. If it is missing, `str` gives the empty text and `str | None` gives None."""
    fields: dict[str, Any] = {name: (kind, {str: "", str | None: None}.get(kind, ...))}
    return getattr(read(request, create_model("Form", **fields), **{name: label}), name)


def validate(model: type[Model], values: Mapping[str, Any], /, **labels: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise refusal(error, lambda at: labels.get(str(at[0])) or pretty_name(str(at[0]))) from None


def refusal(error: ValidationError, label_at: Callable[[Location], str]) -> Refused:
    def line(problem: ErrorDetails) -> str:
        return f"{label_at(problem['loc'])}: {_cause(problem)}" if problem["loc"] else _cause(problem)

    return Refused.for_input(error.errors(), line)


def _cause(problem: ErrorDetails) -> str:
    """Pydantic's message, without its talk of types and parsing."""
    if problem["type"] == "missing" or problem.get("ctx", {}).get("min_length") == 1:
        return "cannot be empty"
    if problem["type"] == "string_pattern_mismatch":
        return "has a character that is not allowed"
    return re.sub(r"^(Value error,|Input|String|List) |, unable to parse .*| after validation", "", problem["msg"])


@contextlib.contextmanager
def labelled(label: str) -> Iterator[None]:
    """Name the field in a service's refusal of its value."""
    try:
        yield
    except (Refused, NotUnderstood) as error:
        if isinstance(error, Refused) and error.status != 400:
            raise
        raise Refused(400, f"{label}: {error}") from None
