"""The screens. The API's routes are in api/."""

from dashboard.urls import allowances, history, notifications, profiles, schedules, session, team

urlpatterns = [
    route
    for part in (session, history, team, allowances, schedules, notifications, profiles)
    for route in part.urlpatterns
]
