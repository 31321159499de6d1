"""The choice of browser and search engine."""

from django.db import models

DEFAULT_SEARCH = "https://duckduckgo.com/?q=%s"


class BrowserSettings(models.Model):
    """At most one row. The last three columns track the installation of Playwright's browser."""

    browser = models.CharField(max_length=100, blank=True)
    search = models.CharField(max_length=500, default=DEFAULT_SEARCH)
    install_percent = models.PositiveSmallIntegerField(default=0)
    install_problem = models.TextField(blank=True)
    installing_until = models.DateTimeField(null=True)  # renewed with each sign of progress

    def __str__(self) -> str:
        return self.browser or "The first browser found"
