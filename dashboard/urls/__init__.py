"""The screens. The API's routes are in api/."""

from dashboard.urls import (
    allowances,
    history,
    notifications,
    privacy,
    profiles,
    schedules,
    session,
    sign_in,
    team,
    two_person,
)

_PARTS = (session, history, team, sign_in, profiles, privacy, two_person, allowances, schedules, notifications)
urlpatterns = [route for part in _PARTS for route in part.urlpatterns]
handler500 = "dashboard.middleware.failed"
