"""Schedules."""

from django.urls import URLPattern, path, re_path

from dashboard.views import schedule_form, schedules

urlpatterns: list[URLPattern] = [
    path("schedules", schedules.listing, name="schedules"),
    path("schedules/new", schedule_form.new, name="new-schedule"),
    path("schedules/times", schedule_form.times, name="schedule-times"),
    path("schedules/params", schedule_form.params, name="schedule-params"),
    path("schedules/<str:schedule_id>", schedules.page, name="schedule"),
    path("schedules/<str:schedule_id>/edit", schedule_form.edit, name="edit-schedule"),
    path("schedules/<str:schedule_id>/run", schedules.run_now, name="run-schedule"),
    re_path(r"^schedules/(?P<schedule_id>\w+)/(?P<action>pause|resume)$", schedules.pause, name="pause-schedule"),
    path("schedules/<str:schedule_id>/delete", schedules.delete, name="delete-schedule"),
]
