"""The session page, bookmarks and the choice of browser."""

from django.urls import URLPattern, path, re_path

from dashboard.views import session

urlpatterns: list[URLPattern] = [
    path("sessions/<str:session_id>", session.page, name="session"),
    path("sessions/<str:session_id>/messages", session.say, name="say"),
    path("sessions/<str:session_id>/commands", session.run_command, name="command"),
    re_path(r"^sessions/(?P<session_id>\w+)/(?P<kind>pause|resume|stop)$", session.control, name="control"),
    path("sessions/<str:session_id>/allow/<int:seq>", session.allow, name="allow"),
    re_path(r"^sessions/(?P<session_id>\w+)/pictures/(?P<name>\w+\.\w+)$", session.picture, name="picture"),
    path("sessions/<str:session_id>/file", session.file, name="file"),
]
