"""The screens. The API's routes are in api/."""

from dashboard.urls import allowances, history, notifications, privacy, schedules, session, sign_in, team, two_person

_PARTS = (session, history, team, sign_in, allowances, schedules, notifications, privacy, two_person)
urlpatterns = [route for part in _PARTS for route in part.urlpatterns]
