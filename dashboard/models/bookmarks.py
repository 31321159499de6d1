"""Each person's bookmarks."""

import re

from django.conf import settings
from django.db import models
from django.utils import timezone

from agentcore.security.network.sites import endpoint_of
from agentcore.text import shorten
from agentcore.userinfo import hide_passwords

MAX_URL_CHARACTERS = 8000
MAX_TITLE_CHARACTERS = 2000
_KINDS = {"javascript": "Bookmarklet", "file": "Local file"}


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://")) and endpoint_of(url) is not None


class Bookmark(models.Model):
    """A bookmark, a separator, or else a folder. Only a bookmark has an address."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    position = models.PositiveIntegerField()
    title = models.TextField(blank=True)
    url = models.TextField(blank=True)
    folded = models.TextField()  # what is searched, in lower case, since SQLite ignores case only in ASCII
    toolbar = models.BooleanField(default=False)  # the folder that a browser shows as its bar
    separator = models.BooleanField(default=False, db_default=False)
    description = models.TextField(blank=True, default="", db_default="")
    attributes = models.JSONField(null=True)  # the rest of what an imported file said: tags, keyword, icon…
    created_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True)
    deleted_with = models.BigIntegerField(null=True)  # the entry whose deletion took this one, which may be itself

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        unnamed = self.shown_address or ("Separator" if self.separator else "Untitled")
        return shorten(self.title, MAX_TITLE_CHARACTERS) or unnamed

    @property
    def is_folder(self) -> bool:
        return not self.url and not self.separator

    @property
    def opens(self) -> bool:
        """Whether the address may be a link, or be given to a browser or an agent."""
        return len(self.url) <= MAX_URL_CHARACTERS and is_web_address(self.url)

    @property
    def kind(self) -> str:
        """What to call an address that is never opened."""
        if is_web_address(self.url):
            return "Very long address"
        scheme = re.sub(r"\s", "", self.url[:100]).partition(":")[0].lower()
        return _KINDS.get(scheme, "Not a web address")

    @property
    def shown_address(self) -> str:
        return shorten(hide_passwords(self.url[:MAX_URL_CHARACTERS]), 200)

    @property
    def notes(self) -> list[str]:
        """The tags, keyword and description that were imported."""
        given = self.attributes or {}
        return [each for each in (given.get("tags"), given.get("shortcuturl"), self.description) if each]

    def name(self, title: str, url: str) -> "Bookmark":
        self.title, self.url = title, url
        self.folded = "\n".join([title, url[:MAX_URL_CHARACTERS], *self.notes]).casefold()
        return self
