"""Starts sessions and tells them things. The worker does what they are told."""

import base64
import binascii
import hashlib
import io
import re
from typing import Annotated, Any, Literal

from django.db import transaction
from PIL import Image
from pydantic import AfterValidator, Base64Bytes, BaseModel, Field

from agentcore.agent.answers import check_schema
from agentcore.security.intent import Policy
from agentcore.security.sites import check_host_pattern, origin_of
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal, Refused
from dashboard.models import Instruction, Session
from dashboard.models.fields import new_id
from dashboard.services import approvals, files, model_choice, placement, profiles, sql

MAX_MESSAGE_CHARACTERS = 20_000
MAX_IMAGES = 8
MAX_ATTACHMENTS = 20
MAX_IMAGE_BYTES = 5 * 1024 * 1024
Control = Literal["pause", "resume", "stop", "close", "erase"]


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


class Attachment(BaseModel):
    name: str = Field(min_length=1)
    content: Base64Bytes


class Message(BaseModel):
    attachments: list[Attachment] = Field([], max_length=MAX_ATTACHMENTS)
    message: str = Field("", max_length=MAX_MESSAGE_CHARACTERS)
    images: list[Annotated[str, AfterValidator(_check_image)]] = Field([], max_length=MAX_IMAGES)
    output_schema: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.message.strip() or self.images or self.attachments)


def get(session_id: str) -> Session:
    if not (session := Session.objects.filter(pk=clean(session_id)).first()):
        raise Refused(404, "There is no such session.")
    return session


def usable(session_id: str) -> Session:
    if (session := get(session_id)).profile_id is None:
        raise Refused(404, "This sandbox was deleted. Its trace is still there.")
    return session


@transaction.atomic
def create(who: Principal, options: Options, *, own_profile: bool, **columns: Any) -> Session:
    who.require("run")
    session_id = new_id()
    if options.profile:
        profile = profiles.named(options.profile)
    else:
        profile = profiles.own(who) if own_profile else profiles.private(session_id)
    chosen = options.model_dump(include=set(Options.model_fields) - {"profile"})
    return Session.objects.create(
        id=session_id, started_by=who.name, owner=who.key, profile=profile, **chosen, **columns
    )


@transaction.atomic
def default_sandbox(who: Principal, purpose: str, options: Options) -> Session:
    """Other options give another sandbox, so that nobody gets a looser policy than they asked for."""
    key = hashlib.sha256(f"{who.key} {purpose} {options.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()
    known = Session.objects.filter(default_of=key, profile__isnull=False).first()
    return known or create(who, options, own_profile=False, default_of=key, title=f"{purpose} from {who.name}")


def instruct(session_id: str, who: Principal, kind: str, payload: dict[str, Any] | None = None) -> int:
    who.require("run")
    instruction_id: int = sql.insert(Instruction, session_id=session_id, kind=kind, by=who.name, payload=payload or {})
    placement.summon(session_id)
    return instruction_id


@transaction.atomic
def say(session_id: str, who: Principal, message: Message) -> None:
    """A message never approves anything: it denies what is pending, and is passed on as the reason."""
    session = usable(session_id)
    if message.is_empty:
        raise Refused(400, "The message is empty.")
    if not (session.scripted or model_choice.current()):
        raise Refused(503, model_choice.NO_MODEL)
    placement.check_room(session)
    saved = files.attach(session.pk, [(each.name, each.content) for each in message.attachments])
    instruct(
        session.pk,
        who,
        "message",
        message.model_dump(include={"message", "images", "output_schema"}) | {"files": saved},
    )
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
    """What is pending is closed here and now, so that nobody can approve it after a stop."""
    session = usable(session_id) if kind == "erase" else get(session_id)
    instruction_id = instruct(session.pk, who, kind)
    if kind not in ("pause", "resume"):
        approvals.deny_all(session.pk, who.name, "The session was stopped.")
    return instruction_id


@transaction.atomic
def allow_server(session_id: str, who: Principal, seq: int) -> None:
    """Lifts the block that a notice reported. The server comes from the log, never from the request."""
    who.require("approve")
    notice = usable(session_id).events.filter(seq=seq, type="notice").first()
    if not (notice and notice.data["origin"]):
        raise Refused(404, "There is nothing to allow here.")
    instruct(session_id, who, "allow", {"server": notice.data["origin"], "kind": notice.data["kind"]})


async def until_done(session_id: str, instruction_id: int) -> None:
    async with bus.listen(bus.replies_of(session_id)) as next_wake:
        while await bus.db(Instruction.objects.filter(pk=instruction_id).exists):
            await next_wake()
