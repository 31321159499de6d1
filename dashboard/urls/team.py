"""The fleet, approvals, settings and signing in."""

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import URLPattern, path

from dashboard.api import docs
from dashboard.views import account, approvals, fleet, model, settings

urlpatterns: list[URLPattern] = [
    path("", fleet.page, name="fleet"),
    path("tiles", fleet.tiles, name="tiles"),
    path("tasks", fleet.start_task, name="start-task"),
    path("demo", fleet.start_demo, name="start-demo"),
    path("sandboxes", fleet.start_sandbox, name="start-sandbox"),
    path("approvals", approvals.page, name="approvals"),
    path("approvals/pending", approvals.pending, name="pending"),
    path("approvals/count", approvals.count, name="pending-count"),
    path("approvals/<str:approval_id>", approvals.decide, name="decide"),
    path("settings", model.page, name="settings"),
    path("settings/model", model.save, name="save-model"),
    path("settings/model/test", model.test, name="test-model"),
    path("settings/model/forget", model.forget, name="forget-model"),
    path("settings/prices", model.prices_page, name="prices"),
    path("settings/prices/new", model.add_price, name="add-price"),
    path("settings/prices/remove", model.remove_price, name="remove-price"),
    path("docs", docs.page, name="api-docs"),
    path("docs/openapi.json", docs.schema, name="api-schema"),
    path("settings/profiles", settings.profiles_page, name="profiles"),
    path("settings/profiles/new", settings.add_profile, name="add-profile"),
    path("settings/profiles/<int:profile_id>/clear", settings.clear_profile, name="clear-profile"),
    path("settings/secrets", settings.secrets_page, name="secrets"),
    path("settings/secrets/new", settings.add_secret, name="add-secret"),
    path("settings/secrets/remove", settings.remove_secret, name="remove-secret"),
    path("settings/rules", settings.rules_page, name="rules"),
    path("settings/rules/<int:rule_id>/revoke", settings.revoke_rule, name="revoke-rule"),
    path("settings/account", account.page, name="account"),
    path("sign-in", LoginView.as_view(template_name="dashboard/sign_in.html"), name="sign-in"),
    path("sign-in/<str:token>", account.follow_link, name="link"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
]
