"""Each person's bookmarks."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Bookmark(models.Model):
    """A bookmark, or a folder if it has no address."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    position = models.PositiveIntegerField()
    title = models.TextField(blank=True)
    url = models.TextField(blank=True)
    folded = models.TextField()  # title and url in lower case, since SQLite ignores case only in ASCII
    toolbar = models.BooleanField(default=False)  # the folder that a browser shows as its bar
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.title or self.url

    def name(self, title: str, url: str) -> "Bookmark":
        self.title, self.url, self.folded = title, url, f"{title}\n{url}".casefold()
        return self
