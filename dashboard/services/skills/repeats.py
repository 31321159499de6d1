"""Recognises rows that an earlier job of the skill has sent already."""

import hmac
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from itertools import islice

from django.db.models import Q, QuerySet

from agentcore.skills.definition import Definition
from dashboard.audiences import ANYBODY
from dashboard.config import load_config
from dashboard.models import SkillJob, SkillRun
from dashboard.models.privacy import hidden_from
from dashboard.services.skills.runs import RESUMABLE

_BATCH = 500
_DOUBTFUL = ("unsure", *SkillRun.UNDER_WAY)


@cache
def _key() -> bytes:
    return hmac.digest(load_config().key("vault").encode(), b"rows of skills", "sha256")


def _plain(value: str) -> str:
    """The value without what a spreadsheet changes when it saves a file again: 01.50 becomes 1.5, and true TRUE."""
    text = unicodedata.normalize("NFC", " ".join(value.split()))
    if number := re.fullmatch(r"\+?(-?)0*(\d+)(?:[.,](\d+))?", text):
        is_grouped = len(number[3] or "") == 3 and number[2] != "0"  # 1,000 may be a thousand
        return text if is_grouped else f"{number[1]}{number[2]}.{(number[3] or '').rstrip('0')}"
    return text.lower() if text in ("TRUE", "FALSE", "True", "False") else text


def _digest(values: list[str]) -> str:
    return hmac.digest(_key(), json.dumps(list(map(_plain, values))).encode(), "sha256").hex()[:32] if values else ""


def digest_of(definition: Definition, values: Mapping[str, str]) -> str:
    """A keyed digest of the values that are not sensitive. It leaves their names out, which a version may change."""
    return _digest([values.get(each.name, "") for each in definition.parameters if not each.sensitive]) or "none"


def sensitive_digest_of(definition: Definition, cells: Mapping[str, str]) -> str:
    """The same for the sensitive values that a row has of its own. Empty if it has none."""
    return _digest([cells[each.name] for each in definition.parameters if each.sensitive and each.name in cells])


def _add_missing_digests(job: SkillJob) -> None:
    """Single runs get their digest only here, as do rows that were stored without one."""
    lacking = SkillRun.objects.filter(job__skill=job.skill_id, digest="", job__session__isnull=False)
    runs = list(lacking.filter(state__in=("succeeded", "unsure")).only("given", "job"))
    jobs = SkillJob.objects.select_related("release__version").in_bulk({run.job_id for run in runs})
    for run in runs:
        run.digest = digest_of(jobs[run.job_id].release.version.definition, run.given)
    SkillRun.objects.bulk_update(runs, ["digest"], batch_size=_BATCH)


def _private_to_others(job: SkillJob) -> QuerySet[SkillJob]:
    """Other people's jobs in other private profiles. Comparing with them would let a file of guesses read them."""
    source = (job.session.source if job.session else job.source_profile) or 0
    private = SkillJob.objects.filter(hidden_from(ANYBODY, SkillJob), skill=job.skill_id)
    return private.exclude(Q(source_profile=source) | Q(session__source_profile=source) | Q(started_by=job.started_by))


def _earlier_runs(job: SkillJob, digests: Collection[str]) -> dict[str, list[SkillRun]]:
    """By digest, the other jobs' runs that have sent it or may have. Those that succeeded come first."""
    others = SkillRun.objects.filter(job__skill=job.skill_id, state__in=("succeeded", *_DOUBTFUL)).exclude(job=job)
    others = others.exclude(job__in=_private_to_others(job).values("pk"))
    columns = ("state", "digest", "sensitive_digest", "job__created_at", "job__started_by")
    found, remaining = defaultdict(list), iter(digests)
    while batch := list(islice(remaining, _BATCH)):
        for run in others.filter(digest__in=batch).select_related("job").only(*columns).order_by("-job__created_at"):
            found[run.digest].append(run)
    return {digest: sorted(runs, key=lambda run: run.state != "succeeded") for digest, runs in found.items()}


def _is_the_same(run: SkillRun, earlier: SkillRun, job: SkillJob) -> bool:
    # Comparing with another person's sensitive values would let a file of guesses find them out.
    if run.sensitive_digest and earlier.sensitive_digest and earlier.job.started_by == job.started_by:
        return run.sensitive_digest == earlier.sensitive_digest
    return run.digest != "none"


def leave_out(job: SkillJob) -> int:
    """Hold back the ready or stopped rows that other jobs have sent, and return how many.

    Each earlier run accounts for one row, so of two equal rows the second still runs if only one was sent.
    """
    _add_missing_digests(job)
    rows = list(job.runs.exclude(digest="").only("job", "row", "state", "held", "digest", "sensitive_digest"))
    earlier, changed = _earlier_runs(job, {row.digest for row in rows}), []
    known = [row for row in rows if row.held in (*SkillRun.REPEATS, "included")]
    waiting = sorted((row for row in rows if row.state in RESUMABLE and not row.held), key=lambda row: row.row or 0)
    for row in [*known, *waiting]:
        candidates = earlier.get(row.digest, [])
        if not (match := next((each for each in candidates if _is_the_same(row, each, job)), None)):
            continue
        candidates.remove(match)
        if not row.held:
            when = f"the job of {match.job.created_at:%Y-%m-%d %H:%M} UTC"
            row.state, row.held = "held", "done" if match.state == "succeeded" else "doubtful"
            said = "succeeded in" if row.held == "done" else "may have been sent by"
            row.error = f"A row with these values {said} {when}."
            changed.append(row)
    job.runs.filter(state__in=RESUMABLE).bulk_update(changed, ["state", "held", "error"], batch_size=_BATCH)
    return len(changed)
