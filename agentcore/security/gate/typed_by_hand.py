"""What a person types where two must agree, so that the gate recognises it in a call as it does the agent's input."""

from agentcore.browser.reading.facts import Facts
from agentcore.security.gate.signin import SignIns
from agentcore.security.gate.values import Values


class TypedByHand:
    """A value is passed on only when a call arrives, or each of its beginnings would count as a value too."""

    def __init__(self, entered: Values, sign_ins: SignIns) -> None:
        self._entered = entered
        self._sign_ins = sign_ins
        self._values: dict[str, tuple[Facts, list[str]]] = {}  # by control

    def note(self, field: Facts, *values: str) -> None:
        """Note what the field may hold now."""
        self._values[field.control.model_dump_json()] = field, list(values)

    def pass_on(self) -> None:
        while self._values:
            _, (field, values) = self._values.popitem()
            self._entered.add(*values)
            for value in values:
                self._sign_ins.note_typed(field, field.kind, value)
