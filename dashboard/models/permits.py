"""Known reads and rules: the calls that people have allowed to pass without an approval."""

from django.db import models
from django.utils import timezone

from agentcore.security.gate import permits, rules
from dashboard.models.fields import new_id
from dashboard.models.sessions import Session
from dashboard.models.votes import Voted


class Permit(Voted):
    """A permit for one session, or for all if it has none. `key` is a digest of what it covers, against duplicates."""

    key = models.CharField(max_length=64, unique=True)
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="%(class)ss")
    origin = models.CharField(max_length=300, db_index=True)
    control = models.JSONField(null=True)
    gesture = models.CharField(max_length=300, blank=True)
    operation = models.TextField(blank=True)
    along_with = models.JSONField(default=list)
    granted_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    uses = models.PositiveBigIntegerField(default=0)
    used_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.permit} on {self.origin}"

    @property
    def permit(self) -> permits.Permit:
        bound_to = {name: getattr(self, name) for name in ("origin", "control", "gesture", "operation", "along_with")}
        return permits.Permit(id=str(self.pk), **bound_to)


class KnownRead(Permit):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)


class Rule(Permit):
    """A permit for writes, which expires. One with a `method` is bound to no control, and matches by request alone."""

    method = models.CharField(max_length=10, blank=True)
    path = models.TextField(blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.request) if self.method else super().__str__()

    @property
    def request(self) -> rules.Rule:
        return rules.Rule(origin=self.origin, method=self.method, path=self.path, operation=self.operation)
