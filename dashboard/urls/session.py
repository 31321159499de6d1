"""The session page, bookmarks and the choice of browser."""

from django.urls import URLPattern, path, re_path

from dashboard.views import bookmarks, browser, handed_files, live, session

_HANDED = "sessions/<str:session_id>/results/<int:seq>/files/<int:number>"
urlpatterns: list[URLPattern] = [
    path("sessions/<str:session_id>", session.page, name="session"),
    path("sessions/<str:session_id>/messages", session.say, name="say"),
    path("sessions/<str:session_id>/commands", session.run_command, name="command"),
    re_path(r"^sessions/(?P<session_id>\w+)/(?P<kind>pause|resume|stop)$", session.control, name="control"),
    path("sessions/<str:session_id>/allow/<int:seq>", session.allow, name="allow"),
    re_path(r"^sessions/(?P<session_id>\w+)/pictures/(?P<name>\w+\.\w+)$", session.picture, name="picture"),
    path("sessions/<str:session_id>/file", session.file, name="file"),
    path(_HANDED, handed_files.download, name="handed-file"),
    path(f"{_HANDED}/preview", handed_files.preview, name="handed-preview"),
    path(f"{_HANDED}/picture", handed_files.picture, name="handed-picture"),
    path("sessions/<str:session_id>/visits", live.visited_pages, name="visits"),
    path("sessions/<str:session_id>/downloads", live.downloads, name="downloads"),
    path("sessions/<str:session_id>/uploads", live.upload, name="upload"),
    path("bookmarks", bookmarks.page, name="bookmarks"),
    path("bookmarks/panel", bookmarks.panel, name="bookmarks-panel"),
    path("bookmarks/star/panel", bookmarks.star, name="star-panel"),
    path("bookmarks/deleted", bookmarks.deleted, name="deleted-bookmarks"),
    path("bookmarks/saved", bookmarks.saved, name="saved"),
    path("bookmarks/new", bookmarks.add, name="add-bookmark"),
    path("bookmarks/import", bookmarks.import_file, name="import-bookmarks"),
    path("bookmarks/export", bookmarks.export, name="export-bookmarks"),
    path("bookmarks/<int:bookmark_id>", bookmarks.edit, name="edit-bookmark"),
    path("bookmarks/<int:bookmark_id>/move", bookmarks.move, name="move-bookmark"),
    path("bookmarks/<int:bookmark_id>/remove", bookmarks.remove, name="remove-bookmark"),
    path("bookmarks/<int:bookmark_id>/restore", bookmarks.restore, name="restore-bookmark"),
    path("settings/browser", browser.page, name="browser-settings"),
    path("settings/browser/save", browser.save, name="save-browser"),
    path("settings/browser/install", browser.install, name="install-browser"),
    path("settings/browser/progress", browser.install_progress, name="install-progress"),
]
