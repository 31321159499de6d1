"""Workers."""

from django.urls import path

from dashboard.views import workers

urlpatterns = [path("settings/workers", workers.page, name="workers")]
