"""An unsaved schedule that would repeat what a session did."""

from dashboard.access import Principal
from dashboard.models import Schedule, Session, SkillJob
from dashboard.services.sessions.lifecycle import Options


def blank(who: Principal) -> Schedule:
    return Schedule(owner=who.key, cron="0 7 * * *")


def _add_skill(draft: Schedule, job: SkillJob) -> list[str]:
    draft.skill, draft.skill_key, draft.repair = job.skill, job.skill.key, job.options.get("repair", True)
    if job.file_name:
        return [
            f"That run went through the rows of {job.file_name}. A schedule runs once each time, with the values below."
        ]
    draft.params = job.shown(run.given) if (run := job.runs.first()) else {}
    return []


def _add_task(draft: Schedule, session: Session) -> list[str]:
    said = list(session.events.filter(type="message").order_by("seq").values_list("data", flat=True))
    draft.message = "\n\n".join(filter(None, (each["text"].strip() for each in said)))
    draft.output_schema = next((each["output_schema"] for each in reversed(said) if each.get("output_schema")), None)
    notes = ["That session had several messages. Make one task of them."] if len(said) > 1 else []
    if any(each.get("files") or each.get("pictures") for each in said):
        notes.append("That session was given files or pictures. A scheduled run does not get them.")
    return notes


def of_session(session: Session, who: Principal) -> tuple[Schedule, list[str]]:
    """The draft, and notes on how its runs would differ from the session."""
    draft, profile = blank(who), session.profile.key if session.profile else ""
    draft.title = session.title
    chosen = {name: getattr(session, name) for name in set(Options.model_fields) - {"profile", "allowance"}}
    named = profile.removeprefix("name:") if profile.startswith("name:") else ""
    draft.options = chosen | {"profile": named, "allowance": session.allowance_id or ""}
    draft.own_profile = profile.startswith(("own:", "name:"))
    notes = []
    if not session.allowance_id and session.own_allowances.exists():
        notes.append("What was allowed on its card holds in that session only. To use it here, keep it in Allowances.")
    if job := SkillJob.objects.filter(pk=session.job_id).first():
        return draft, notes + _add_skill(draft, job)
    draft.scripted = session.scripted
    return draft, notes if session.scripted else notes + _add_task(draft, session)
