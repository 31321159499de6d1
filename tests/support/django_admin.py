"""A throwaway Django project with the stock admin. Prints its port, then serves. Usage: django_admin.py DATABASE

After a request for /layout, each page says there where its controls are, for a test that sees only a picture of it.
"""

import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import django
from django.conf import settings
from django.http import HttpResponse

settings.configure(
    DEBUG=True,
    SECRET_KEY="only for tests",
    ROOT_URLCONF=__name__,
    TIME_ZONE="UTC",
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=[
        f"{__name__}.report_layout",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()
urlpatterns = []
layout = {}
REPORTER = b"""<script>for (const type of ["load", "resize"]) addEventListener(type, () => {
  const boxes = [...document.querySelectorAll("#content :is(input[name], a.addlink)")].map((each) =>
    [each.name || each.pathname, each.getBoundingClientRect()]);
  const now = { path: location.pathname, innerWidth, innerHeight, boxes: Object.fromEntries(boxes) };
  fetch(`/layout?now=${encodeURIComponent(JSON.stringify(now))}`);
})</script></body>"""


def report_layout(get_response):
    def respond(request):
        if request.path == "/layout":
            layout["now"] = request.GET.get("now", layout.get("now", "{}"))
            return HttpResponse(layout["now"])
        response = get_response(request)
        if layout:
            response.content = response.content.replace(b"</body>", REPORTER)
        return response

    return respond


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


def main():
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("admin", password="harbour-lights-7")
    for name in ("ann", "bert", "carla"):
        User.objects.create_user(name, f"{name}@example.com", is_staff=name == "carla")
    server = make_server("127.0.0.1", 0, StaticFilesHandler(get_wsgi_application()), Server)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
