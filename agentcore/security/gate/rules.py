"""A kind of request, by its address and operation alone. Skills are released with these."""

from pydantic import BaseModel

from agentcore.security.gate.calls import Call, Names, path_pattern, spell_names
from agentcore.security.network.sites import origin_of


class Rule(BaseModel, frozen=True):
    origin: str
    method: str
    path: str
    operation: str

    @classmethod
    def covering(cls, call: Call) -> "Rule":
        return cls._of(call, call.rule_names | {name for name in call.names if f"[].{name}" not in call.rule_names})

    @classmethod
    def _of(cls, call: Call, names: Names) -> "Rule":
        path = path_pattern(call.path)
        return cls(origin=origin_of(call.url), method=call.method, path=path, operation=spell_names(names))

    def covers(self, call: Call) -> bool:
        """Whether the rule covers the call. One that names no callback covers all of them."""
        return self in (self.covering(call), self._of(call, call.rule_names))

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.path}" + (f" ({self.operation})" if self.operation else "")
