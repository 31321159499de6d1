"""The screens. The API's routes are in api/."""

from dashboard.urls import history, notifications, session, team

urlpatterns = [*session.urlpatterns, *history.urlpatterns, *team.urlpatterns, *notifications.urlpatterns]
