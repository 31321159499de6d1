"""Sends the outbox's messages as they become due. Any number of servers may do so."""

import asyncio
import logging
from collections import Counter
from dataclasses import replace

from agentcore.aio import Background
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.egress import Egress
from agentcore.security.network.upstream import Upstream
from dashboard import bus
from dashboard.config import load_config
from dashboard.lib.boundaries import configured_boundaries
from dashboard.models import Channel, Webhook
from dashboard.services.notifications import addresses, channels, outbox, push, webhooks
from dashboard.services.notifications.notices import Notice
from dashboard.services.notifications.outbox import Claim, Outcome
from dashboard.worker.own_servers import OwnServers

logger = logging.getLogger(__name__)
_AT_ONCE = 24


class Notifier:
    def __init__(self) -> None:
        self._own_servers = OwnServers() if load_config().clustered else None
        self._under_way: Counter[str | None] = Counter()  # by channel, with None for the webhook
        self._sending = Background()

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._send_what_is_due()
                except Exception as problem:  # the database or Redis is down; the deliveries stay queued
                    logger.warning("Notifications wait: %s", problem)
                    await asyncio.sleep(bus.POLL_SECONDS)
        finally:
            await self._sending.close()

    async def _send_what_is_due(self) -> None:
        async with bus.listen(outbox.GROUP) as next_wake:
            while True:
                claims = await bus.db(outbox.claim, _AT_ONCE - self._under_way.total(), self._under_way.copy())
                for claim in claims:
                    self._under_way[claim.delivery.channel_id] += 1
                    self._sending.spawn(self._deliver_and_make_room(claim))
                if not claims:
                    await next_wake()

    async def _deliver_and_make_room(self, claim: Claim) -> None:
        try:
            await self.deliver(claim)
        except Exception as problem:  # it is tried again when its lease ends
            logger.warning("A notification's outcome was not stored: %s", problem)
        finally:
            self._under_way[claim.delivery.channel_id] -= 1
        bus.publish(outbox.GROUP, {"type": "wake"})

    async def deliver(self, claim: Claim) -> None:
        """Make one attempt, and store its outcome."""
        seconds = outbox.CHANNEL_SECONDS if claim.delivery.channel_id else outbox.WEBHOOK_SECONDS
        try:
            async with asyncio.timeout(seconds):
                outcome = await self._attempt(claim)
        except TimeoutError:
            outcome = Outcome(f"No answer within {seconds} seconds")
        except Exception as problem:  # any failure counts as an attempt, and is shown in Settings
            outcome = _failure(problem)
        await bus.db(outbox.record, claim.delivery, outcome)

    async def _attempt(self, claim: Claim) -> Outcome:
        if isinstance(claim.target, Webhook):
            return await webhooks.send(claim.target, claim.delivery)
        if claim.bounded:
            return await self._send_within_bounds(claim.target, claim.notice)
        return await _send(claim.target, claim.notice)

    async def _send_within_bounds(self, channel: Channel, notice: Notice) -> Outcome:
        """Send through an egress listener of its own, which checks each connection as it does a browser's."""
        boundaries = configured_boundaries(load_config())
        if self._own_servers:
            await self._own_servers.refresh()
            self._own_servers.impose_on(boundaries)
        is_mail = channel.kind == "apprise" and channel.address.lower().startswith("mailto")  # web proxies carry none
        egress = Egress(boundaries, Upstream() if is_mail else Upstream.configured(load_config()), lambda _: None)
        await egress.start()
        try:
            outcome = await _send(channel, notice, egress.port)
        except Exception as problem:
            outcome = _failure(problem)
        finally:
            await egress.close()
        if outcome.delivered or not egress.failures:
            return outcome
        endpoint, cause = egress.failures.popitem()  # the sender itself learned only that it could not connect
        answer = channels.out_of_bounds(endpoint) if isinstance(cause, OutOfBounds) else f"No connection: {cause}."
        return replace(outcome, answer=answer)


async def _send(channel: Channel, notice: Notice, egress_port: int | None = None) -> Outcome:
    if channel.kind == "push":
        return await push.send(channel.address, notice, await bus.db(push.private_key), egress_port)
    return await addresses.send(channel.address, notice, egress_port)


def _failure(problem: Exception) -> Outcome:
    return Outcome(str(problem) or type(problem).__name__)
