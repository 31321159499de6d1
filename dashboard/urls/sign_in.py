"""Single sign-on and second factors."""

from django.urls import URLPattern, path

from dashboard.views.sign_in import enrolment, proof, settings, sso

urlpatterns: list[URLPattern] = [
    path("sso/start", sso.start, name="start-sso"),
    path("sso/callback", sso.callback, name="sso-callback"),
    path("second-factor", proof.second_step, name="second-factor"),
    path("settings/account/confirm", proof.confirm, name="confirm"),
    path("settings/account/connect", sso.connect, name="connect-sso"),
    path("settings/account/factors/new", enrolment.add, name="add-factor"),
    path("settings/account/factors/<int:factor_id>/remove", enrolment.remove, name="remove-factor"),
    path("settings/account/recovery-codes", enrolment.renew_codes, name="new-recovery-codes"),
    path("settings/sign-in", settings.page, name="sign-in-settings"),
    path("settings/sign-in/provider", settings.save_provider, name="save-provider"),
    path("settings/sign-in/provider/remove", settings.remove_provider, name="remove-provider"),
    path("settings/sign-in/require-sso", settings.require_sso, name="require-sso"),
    path("settings/sign-in/require-factor", settings.require_factor, name="require-factor"),
    path("settings/people/<int:user_id>/reset-factor", settings.reset_factor, name="reset-factor"),
    path("settings/people/<int:user_id>/restore", settings.restore, name="restore-person"),
]
