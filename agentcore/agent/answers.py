"""Validates a task's result against the caller's JSON schema."""

import json
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from agentcore.actions.task import Done
from agentcore.errors import ActionError

Schema = dict[str, Any]


def check_schema(schema: Schema) -> Schema:
    try:
        validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON schema: {error.message}") from None
    return schema


def data_of(done: Done, schema: Schema | None) -> Any:
    """The result's validated data, or None without a schema. Raises `ActionError` with a message for the model."""
    if schema is None:
        return None
    try:
        data = json.loads(done.data or done.output)
    except ValueError:
        raise ActionError("Not finished: `data` must be JSON text that fits the user's schema.") from None
    # An empty registry keeps a remote $ref from being fetched.
    validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    try:
        problem = best_match(validator.iter_errors(data))
    except Unresolvable as error:
        raise ActionError(f"The schema refers to {error.ref}, which is not inside it.") from None
    if problem:
        raise ActionError(f"Not finished: `data` does not fit the schema at {problem.json_path}: {problem.message}")
    return data
