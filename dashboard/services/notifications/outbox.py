"""The messages that wait to be sent, for every channel."""

import json

from dashboard import bus
from dashboard.models.team import Channel, Delivery


def tell_owner(owner_key: str, title: str, text: str, path: str) -> None:
    """Queue a notice that a schedule was paused, in the caller's transaction. `path` is the page that it links to."""
    body = json.dumps({"title": title, "text": text, "path": path})
    for channel in Channel.objects.defer("address").filter(user__is_active=True):
        if "schedule_paused" in channel.events and (channel.of_everyone or owner_key == f"user-{channel.user_id}"):
            Delivery.objects.create(channel=channel, type="schedule_paused", body=body)
            bus.wake("webhooks")
