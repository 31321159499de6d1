"""Creates sessions, and leaves instructions (messages, stop, pause and so on) for their workers."""

import base64
import binascii
import hashlib
import io
import re
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from django.db import transaction
from django.db.models import Q, QuerySet
from PIL import Image
from pydantic import AfterValidator, BaseModel, Field

from agentcore import states
from agentcore.agent.answers import check_schema
from agentcore.controls import MAX_IMAGES
from agentcore.events import Quote
from agentcore.policies import POLICIES, Policy
from agentcore.security.network.sites import check_host_pattern, origin_of
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused, or_404
from dashboard.lib.json_files import Base64Content
from dashboard.models import Instruction, Placement, Session
from dashboard.models.fields import new_id
from dashboard.services import approvals, audit, permissions
from dashboard.services.allowances import sharing as allowances
from dashboard.services.queue import placement
from dashboard.services.records import visibility, workspaces
from dashboard.services.setup import model_choice
from dashboard.services.vault import profiles

MAX_MESSAGE_CHARACTERS = 20_000
MAX_ATTACHMENTS = 20
MAX_IMAGE_BYTES = 5 * 1024 * 1024
Control = Literal["pause", "resume", "stop", "close", "erase"]
_SUPERVISION = ("pause", "stop", "close", "allow")  # open to every operator, since they give the session no work


def _check_origin(text: str) -> str:
    if text and not (origin_of(text) and text.startswith("http")):
        raise ValueError("must be an origin, such as http://localhost:3000")
    return origin_of(text)


def _check_image(url: str) -> str:
    if not (found := re.fullmatch(r"data:image/(?:png|jpe?g|webp|gif);base64,(.*)", url, re.DOTALL)):
        raise ValueError("must be a Base64 data URL of a PNG, JPEG, WebP or GIF")
    if len(found[1]) * 3 // 4 > MAX_IMAGE_BYTES:
        raise ValueError(f"is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB")
    try:
        Image.open(io.BytesIO(base64.b64decode(found[1])), formats=["PNG", "JPEG", "WEBP", "GIF"]).close()
    except (binascii.Error, OSError, Image.DecompressionBombError):
        raise ValueError("is not a picture that can be opened") from None
    return url


Sites = Annotated[list[Annotated[str, AfterValidator(check_host_pattern)]], Field(max_length=200)]


class Options(BaseModel):
    """Chosen when a session starts, and fixed from then on."""

    policy: Policy = "guarded"
    profile: str = ""
    write_origin: Annotated[str, AfterValidator(_check_origin)] = ""
    allowed_sites: Sites = []
    blocked_sites: Sites = []
    allowance: str = ""


class Attachment(BaseModel):
    name: str = Field(min_length=1)
    content: Base64Content


class Message(BaseModel):
    attachments: list[Attachment] = Field([], max_length=MAX_ATTACHMENTS)
    message: str = Field("", max_length=MAX_MESSAGE_CHARACTERS)
    images: list[Annotated[str, AfterValidator(_check_image)]] = Field([], max_length=MAX_IMAGES)
    output_schema: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = None
    quote: Quote | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.message.strip() or self.images or self.attachments or self.quote)


def get_session(session_id: str) -> Session:
    return or_404(Session.objects.filter(pk=clean(session_id)).first(), visibility.NO_SESSION)


def seen_by(who: Principal, session_id: str) -> Session:
    """Get a session that the caller may see. Any other is refused as if it did not exist."""
    return get_session(visibility.check(who, session_id).id)


def usable_session(session_id: str) -> Session:
    if (session := get_session(session_id)).profile_id is None:
        raise Refused(404, permissions.SANDBOX_DELETED)
    return session


def has_instructions(session_id: str) -> bool:
    """Whether instructions wait. Ask before reading the state: a worker changes it, then removes the instruction."""
    return Instruction.objects.filter(session_id=clean(session_id)).exists()


def _policy_for(who: Principal, options: Options, profile_ceiling: str) -> str:
    """The policy asked for, or else the tightest of the default and the caller's and the profile's limits."""
    if "policy" in options.model_fields_set:
        return options.policy
    return min(options.policy, who.ceiling, profile_ceiling, key=POLICIES.index)


@transaction.atomic
def create(who: Principal, options: Options, *, own_profile: bool, **columns: Any) -> Session:
    who.require("run")
    session_id = new_id()
    if options.profile:
        profile = profiles.named(options.profile, who)
    else:
        profile = profiles.own(who) if own_profile else profiles.private(session_id)
    chosen = options.model_dump(include=set(Options.model_fields) - {"profile", "allowance"})
    chosen["allowance"] = allowances.usable(options.allowance, who) if options.allowance else None
    chosen["policy"] = _policy_for(who, options, profile.ceiling)
    permissions.check_policy(who, chosen["policy"], options.write_origin, profile.label, profile.ceiling)
    owner = {"started_by": who.name, "owner": who.key}
    return Session.objects.create(id=session_id, profile=profile, **owner, **chosen, **columns)


def check_allowance(session_id: str, who: Principal, allowance_id: str) -> None:
    """Refuse a call that names another allowance than its session has, since the caller would count on its limits."""
    who.require("run")
    if seen_by(who, session_id).allowance_id != allowance_id:
        raise Refused(409, "A session's allowance is chosen when it starts, and cannot be changed.")


@transaction.atomic
def default_sandbox(who: Principal, purpose: str, options: Options) -> Session:
    """Get or create the caller's sandbox. Other options give another, so that no policy is looser than asked for."""
    who.require("run")
    ceiling = profiles.named(options.profile, who).ceiling if options.profile else "open"
    options = options.model_copy(update={"policy": _policy_for(who, options, ceiling)})
    key = hashlib.sha256(f"{who.key} {purpose} {options.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()
    same = Session.objects.filter(default_of=key, profile__isnull=False)
    known = (who.visible(same) if options.profile else same).first()  # the name may have passed to another profile
    return known or create(who, options, own_profile=False, default_of=key, title=f"{purpose} from {who.name}")


def instruct(session_id: str, who: Principal, kind: str, payload: dict[str, Any] | None = None) -> int:
    who.require("run")
    if kind == "erase":
        permissions.check_owns(session_id, who)
    elif kind == "resume":  # the caller adds no text, so does not become a guest
        permissions.check_work(session_id, who)
    elif kind not in _SUPERVISION:
        permissions.admit(session_id, who)
    instruction_id: int = sql.insert(Instruction, session_id=session_id, kind=kind, by=who.name, payload=payload or {})
    placement.notify_worker(session_id)
    return instruction_id


@transaction.atomic
def say(session_id: str, who: Principal, message: Message, *, wakes: bool = True) -> None:
    """Send a message to a session. It never approves anything: it denies what is pending, and becomes the reason."""
    session = usable_session(session_id)
    if message.is_empty:
        raise Refused(400, "The message is empty.")
    if not (session.scripted or model_choice.current()):
        raise Refused(503, model_choice.NO_MODEL)
    permissions.check_files(session.pk, who)  # before any attachment is written
    placement.check_room(session)
    saved = workspaces.attach(session.pk, [(each.name, each.content) for each in message.attachments])
    payload = message.model_dump(include={"message", "images", "output_schema", "quote"})
    instruct(session.pk, who, "message", payload | {"files": saved, "wakes": wakes})
    approvals.deny_all(session.pk, who.name, message.message)


@transaction.atomic
def start_task(who: Principal, options: Options, message: Message, *, own_profile: bool = True) -> Session:
    session = create(who, options, own_profile=own_profile)
    say(session.pk, who, message)
    return session


@transaction.atomic
def start_demo(who: Principal) -> Session:
    session = create(who, Options(), own_profile=False, scripted=True, title="Demo: order a lamp")
    placement.check_room(session)
    instruct(session.pk, who, "demo")
    return session


@transaction.atomic
def control(session_id: str, who: Principal, kind: Control) -> int:
    """Pause, resume or end a session. Ending it denies pending approvals at once, so that none is approved later."""
    return _control(visibility.check(who, session_id).id, who, kind)


@transaction.atomic
def _control(session_id: str, who: Principal, kind: Control) -> int:
    if kind == "erase":
        usable_session(session_id)
    instruction_id = instruct(session_id, who, kind)
    if kind not in ("pause", "resume"):
        approvals.deny_all(session_id, who.name, "The session was stopped.")
    return instruction_id


def asking() -> QuerySet[Session, Any]:
    """The ids of the sessions that have a card. As a subquery it is read from its index, whatever the outer order."""
    return Session.objects.filter(pending_approvals__gt=0).values("pk")


def commanded() -> QuerySet[Placement, Any]:
    """The ids of the sessions that are running commands, which do not change the state."""
    return Placement.objects.filter(batches__gt=0).values("session")


def _ways_to_be_at_work() -> list[Q]:
    told = Instruction.objects.exclude(kind__in=_SUPERVISION).values("session")
    return [Q(state__in=(*states.UNDER_WAY, "queued")), Q(pk__in=asking().union(told, commanded(), all=True))]


def at_work() -> QuerySet[Session]:
    """Sessions with work under way or waiting."""
    return Session.objects.filter(reduce(or_, _ways_to_be_at_work()))


def control_each(rows: QuerySet[Session], who: Principal, kind: Control) -> int:
    """Control each session, private ones too, in the order of ids so that callers cannot deadlock. Return how many."""
    session_ids = list(rows.order_by("pk").values_list("pk", flat=True))
    for session_id in session_ids:
        _control(session_id, who, kind)
    return len(session_ids)


def _in_reach(who: Principal, sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Those that Stop all reaches. An admin's reaches private sessions too."""
    return sessions if who.is_admin else who.visible(sessions)


def stoppable_by(who: Principal) -> QuerySet[Session]:
    return _in_reach(who, at_work())


def has_stoppable(who: Principal) -> bool:
    """Whether Stop all would stop any. Asked in one query, a database would read every session."""
    sessions = _in_reach(who, Session.objects.all())
    return any(sessions.filter(way).exists() for way in _ways_to_be_at_work())


def stop_all(who: Principal) -> int:
    who.require("run")
    if stopped := control_each(stoppable_by(who), who, "stop"):
        audit.record(who, "session", f"Stopped all sessions: {stopped}")
    return stopped


@transaction.atomic
def allow_server(session_id: str, who: Principal, seq: int) -> None:
    """Lift the block that a notice reported. The server comes from the log, never from the request."""
    who.require("approve")
    notice = usable_session(session_id).events.filter(seq=seq, type="notice").first()
    if not (notice and notice.data["origin"]):
        raise Refused(404, "There is nothing to allow here.")
    instruct(session_id, who, "allow", {"server": notice.data["origin"], "kind": notice.data["kind"]})
    what = "the certificate of " if notice.data["kind"] == "certificate" else ""
    audit.record(who, "rule", f"Allowed {what}{notice.data['origin']} for one session", session_id)


async def until_done(session_id: str, instruction_id: int) -> None:
    async with bus.listen(bus.replies_of(session_id)) as next_wake:
        while await bus.db(Instruction.objects.filter(pk=instruction_id).exists):
            await next_wake()
