"""Private sessions."""

from django.urls import URLPattern, path

from dashboard.views import privacy

urlpatterns: list[URLPattern] = [
    path("settings/profiles/<int:profile_id>/privacy", privacy.switch, name="profile-privacy"),
    path("settings/profiles/own/privacy", privacy.switch, name="own-privacy"),
]
