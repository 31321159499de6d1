"""The screens. The API's routes are in api/."""

from dashboard.urls import allowances, history, notifications, privacy, schedules, session, team

urlpatterns = [
    route
    for part in (session, history, team, allowances, schedules, notifications, privacy)
    for route in part.urlpatterns
]
