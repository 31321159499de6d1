"""The screens. The API's routes are in api/."""

from dashboard.urls import allowances, history, notifications, schedules, session, team, two_person

urlpatterns = [
    route
    for part in (session, history, team, allowances, schedules, notifications, two_person)
    for route in part.urlpatterns
]
