"""Two-person approval: its settings, and agreeing to a stored permission."""

from django.urls import URLPattern, path

from dashboard.views import two_person

urlpatterns: list[URLPattern] = [
    path("settings/two-person", two_person.page, name="two-person"),
    path("settings/two-person/require", two_person.require, name="require-two"),
    path("settings/two-person/<str:requirement_id>/lift", two_person.lift, name="lift-two"),
    path("agreements/<str:kind>/<str:permission_id>", two_person.agree, name="agree"),
]
