"""The Django project and app: screens, API, sockets and the worker."""
