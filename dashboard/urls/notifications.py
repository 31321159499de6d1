"""A person's notification channels."""

from django.urls import URLPattern, path

from dashboard.views import notifications

urlpatterns: list[URLPattern] = [
    path("settings/notifications", notifications.page, name="notifications"),
    path("settings/notifications/addresses", notifications.add_address, name="add-channel"),
    path("settings/notifications/devices", notifications.add_device, name="add-device"),
    path("settings/notifications/<str:channel_id>/save", notifications.save, name="save-channel"),
    path("settings/notifications/<str:channel_id>/test", notifications.test, name="test-channel"),
    path("settings/notifications/<str:channel_id>/last", notifications.last_delivery, name="last-delivery"),
    path("settings/notifications/<str:channel_id>/remove", notifications.remove, name="remove-channel"),
    path("service-worker.js", notifications.service_worker, name="service-worker"),
]
