"""Tells a GraphQL query from a mutation, and names the operation."""

from dataclasses import dataclass
from typing import Any

from graphql import GraphQLError, OperationDefinitionNode, OperationType, parse

from agentcore.security.gate.calls import Fields, GraphQL, Names

_KEYS = {"query", "variables", "operationName", "extensions"}


@dataclass(frozen=True)
class Operation:
    kind: GraphQL = ""
    names: Names = frozenset()


def _name_of(operation: OperationDefinitionNode) -> str:
    selected = (getattr(getattr(field, "name", None), "value", "…") for field in operation.selection_set.selections)
    title = f"{operation.name.value} " if operation.name else ""
    return f"{operation.operation.value} {title}{{{' '.join(sorted(selected))}}}"


def read_operation(document: Any, address: Fields = ()) -> Operation:
    """Read a GraphQL request's kind and names. `address` is its query string, which can choose the operation too."""
    if not (isinstance(document, dict) and isinstance(document.get("query"), str)):
        return Operation()
    try:
        definitions = parse(document["query"], no_location=True, max_tokens=50_000).definitions
    except (GraphQLError, RecursionError):
        return Operation()
    operations = [each for each in definitions if isinstance(each, OperationDefinitionNode)]
    wanted = [document.get("operationName"), *(value for key, value in address if key == "operationName")]
    chosen = [each for each in operations if each.name and each.name.value in wanted] if wanted[0] else []
    chosen = chosen or operations
    names = frozenset(map(_name_of, chosen))
    if any(each.operation is OperationType.MUTATION for each in chosen):
        return Operation("mutation", names)
    selects = chosen and all(each.selection_set.selections for each in chosen)
    return Operation("query" if selects and document.keys() <= _KEYS else "", names)
