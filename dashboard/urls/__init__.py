"""The screens. The API's routes are in api/."""

from dashboard.urls import allowances, history, notifications, schedules, session, sign_in, team

urlpatterns = [
    route
    for part in (session, history, team, sign_in, allowances, schedules, notifications)
    for route in part.urlpatterns
]
