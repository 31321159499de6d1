"""History, traces and skills."""

from django.urls import URLPattern, path

from dashboard.views import history

urlpatterns: list[URLPattern] = [
    path("sessions/<str:session_id>/trace", history.trace, name="trace"),
    path("sessions/<str:session_id>/trace.json", history.trace_json, name="trace-json"),
    path("history", history.page, name="history"),
]
