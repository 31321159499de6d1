"""Renaming and deleting a profile."""

from django.urls import path

from dashboard.views import settings

urlpatterns = [
    path("settings/profiles/<int:profile_id>/rename", settings.rename_profile, name="rename-profile"),
    path("settings/profiles/<int:profile_id>/delete", settings.delete_profile, name="delete-profile"),
]
