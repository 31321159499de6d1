"""Two-person approval: where it is required, and who counts as an author."""

from django.db import models
from django.utils import timezone

from agentcore.security.gate import quorum
from dashboard.models.fields import new_id
from dashboard.models.sessions import Session
from dashboard.models.vault import Profile


class Requirement(models.Model):
    """Two people must agree to changes on a site, or in the sessions of a profile."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    site = models.CharField(max_length=300, null=True, blank=True, unique=True)  # a host pattern
    profile = models.OneToOneField(Profile, models.CASCADE, null=True, related_name="requirement")
    author_may_agree = models.BooleanField()
    set_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.site or f"the profile {self.profile}"

    @property
    def for_gate(self) -> quorum.Requirement:
        needed = quorum.Quorum.TWO if self.author_may_agree else quorum.Quorum.TWO_OTHERS
        return quorum.Requirement(self.site or "", needed)


class Author(models.Model):
    """A person or a token that started a session, held its controls or gave it a file or work, and may be no guest."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="authors", db_index=False)
    key = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="an_author_is_listed_once")]
