"""Lets one yes cover the later rows of a job: each with the values that it has now, the next time that it runs."""

import hmac
import json

from django.db.models import F, QuerySet

from agentcore.security.gate.allowances.rows import RowsOffer
from agentcore.text import shorten
from dashboard.access import Principal
from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, SkillJob, SkillRun
from dashboard.models.allowances import AllowanceUse, AllowedRow
from dashboard.services.allowances import grants


def _digest(run: SkillRun, job: SkillJob) -> str:
    """A keyed digest of a row's values, some of which may be passwords, and of the version whose steps are trusted."""
    values = json.dumps([run.pk, run.given, job.release.version_id], sort_keys=True)
    return hmac.new(load_config().key("vault").encode(), values.encode(), "sha256").hexdigest()


def _later_than(row_id: str) -> QuerySet[SkillRun]:
    job = SkillRun.objects.filter(pk=row_id).values("job")
    return SkillRun.objects.filter(job__in=job, state__in=("queued", "ready")).exclude(pk=row_id)


def counted(offer: RowsOffer) -> RowsOffer | None:
    """The offer with its number of rows. None if no other row waits."""
    later = _later_than(offer.row_id).count()
    return offer.model_copy(update={"count": later + 1}) if later else None


def grant(offer: RowsOffer, session_id: str, who: Principal) -> Allowance | None:
    """Cover the rows that wait. Call it in the transaction of the yes."""
    later = list(_later_than(offer.row_id))
    if len(later) >= offer.count:
        raise Refused(409, "More rows are waiting than this card counted. Approve this row, and the next asks anew.")
    if not later:
        return None
    job = SkillJob.objects.select_related("skill", "release").get(pk=later[0].job_id)
    terms = grants.Terms(title=shorten(f"{job.skill}: the rows of {job.file_name}", 200), lines=list(offer.lines))
    allowance = grants.grant(terms, who, session_id, for_rows=len(later))
    covered = [AllowedRow(allowance=allowance, run_id=run.pk, digest=_digest(run, job)) for run in later]
    if any(line.recorded for line in offer.lines):  # the card's own row has those writes ahead of it
        asking = SkillRun.objects.get(pk=offer.row_id)
        covered.append(AllowedRow(allowance=allowance, run_id=asking.pk, digest=_digest(asking, job), starts=1))
        shown = [number for number, line in enumerate(offer.lines) if not line.recorded]
        AllowanceUse.objects.bulk_create(
            AllowanceUse(allowance=allowance, period=asking.pk, line=each, count=1) for each in shown
        )
    AllowedRow.objects.bulk_create(covered, batch_size=500)
    return allowance


def note_start(row_id: str) -> None:
    AllowedRow.objects.filter(run_id=row_id).update(starts=F("starts") + 1)


def covers(allowance: Allowance, row_id: str) -> bool:
    """Whether the row is running for the first time since the yes, with the values and steps of that time."""
    run = SkillRun.objects.select_related("job__release").filter(pk=row_id, state="running").first()
    return bool(run and allowance.rows.filter(run_id=row_id, starts=1, digest=_digest(run, run.job)).exists())


def is_of_same_job(allowance: Allowance, row_id: str) -> bool:
    job = SkillRun.objects.filter(pk=row_id).values("job")
    return SkillRun.objects.filter(pk__in=allowance.rows.values("run_id")[:1], job__in=job).exists()
