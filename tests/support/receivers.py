"""What notifications are sent to in tests, on loopback, and how to send the outbox by hand."""

import base64
import email
import email.policy
import json
import os
import socketserver
import threading
from collections import Counter
from datetime import timedelta

import http_ece
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from dashboard import bus
from dashboard.models import Delivery
from dashboard.services.notifications import outbox
from dashboard.worker.notifier import Notifier


def make_due():
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


async def deliver_due():
    """Makes one attempt for each due message, and gives their rows as they are then."""
    claims = await bus.db(outbox.claim, 8, Counter())
    for claim in claims:
        await Notifier().deliver(claim)
    return await bus.db(list, Delivery.objects.filter(pk__in=[each.delivery.pk for each in claims]))


class Subscriber:
    """A browser's side of Web Push."""

    def __init__(self, endpoint):
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        p256dh, auth = (base64.urlsafe_b64encode(each).decode().rstrip("=") for each in (point, self._auth))
        self.subscription = {"endpoint": endpoint, "p256dh": p256dh, "auth": auth}

    def read(self, body):
        return json.loads(http_ece.decrypt(body, private_key=self._key, auth_secret=self._auth))


class Mailbox(socketserver.ThreadingTCPServer):
    """Takes any mail by SMTP."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.port, self.mails = self.server_address[1], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(content, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
