"""History, traces and skills."""

from django.urls import URLPattern, path, re_path

from dashboard.views import history, skill_runs, skills

_RUN_DECISION = r"^skill-jobs/(?P<job_id>\w+)/(?P<run_id>\w+)/(?P<decision>resume|next|again|skip)$"
urlpatterns: list[URLPattern] = [
    path("history", history.page, name="history"),
    path("history/approvals.csv", history.approvals_csv, name="approvals-csv"),
    path("sessions/<str:session_id>/trace", history.trace, name="trace"),
    path("sessions/<str:session_id>/trace/<int:number>", history.trace, name="trace"),
    path("sessions/<str:session_id>/trace/<int:number>/model", history.model_calls, name="trace-model"),
    path("sessions/<str:session_id>/trace.json", history.trace_json, name="trace-json"),
    path("sessions/<str:session_id>/trace.html", history.report, name="trace-report"),
    path("sessions/<str:session_id>/approvals.csv", history.session_approvals_csv, name="trace-approvals"),
    path("sessions/<str:session_id>/changes.csv", history.changes_csv, name="trace-changes"),
    path("sessions/<str:session_id>/delete", history.delete, name="delete-session"),
    path("settings/retention", history.retention_page, name="retention"),
    path("sessions/<str:session_id>/teach", skills.teach, name="teach"),
    path("sessions/<str:session_id>/teach/finish", skills.finish_teaching, name="finish-teaching"),
    path("sessions/<str:session_id>/skill", skills.from_session, name="new-skill"),
    path("skills", skills.listing, name="skills"),
    path("skills/<str:key>", skills.page, name="skill"),
    path("skills/<str:key>/run", skill_runs.start, name="run-skill"),
    path("skills/<str:key>/withdraw", skills.withdraw, name="withdraw-skill"),
    path("skills/<str:key>/revoke", skills.revoke_rules, name="revoke-skill-rules"),
    path("skills/<str:key>/delete", skills.delete, name="delete-skill"),
    path("skills/<str:key>/<int:number>", skills.version, name="skill-version"),
    path("skills/<str:key>/<int:number>/edit", skills.edit, name="edit-skill"),
    path("skills/<str:key>/<int:number>/release", skills.release, name="release-skill"),
    path("skill-jobs/<str:job_id>", skill_runs.page, name="skill-job"),
    path("skill-jobs/<str:job_id>/results.csv", skill_runs.results_csv, name="skill-results"),
    path("skill-jobs/<str:job_id>/results.xlsx", skill_runs.results_xlsx, name="skill-results-xlsx"),
    path("skill-jobs/<str:job_id>/include", skill_runs.include_repeats, name="include-skill-rows"),
    path("skill-jobs/<str:job_id>/discard", skill_runs.discard, name="discard-skill-job"),
    path("skill-jobs/<str:job_id>/<str:run_id>/correct", skill_runs.correct, name="correct-skill-run"),
    path("skill-jobs/<str:job_id>/resume", skill_runs.resume, name="resume-skill-job"),
    re_path(_RUN_DECISION, skill_runs.decide, name="decide-skill-run"),
]
