"""Signing in, joining by invitation, and one's own account."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods

from agentcore.text import clean
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import RecoveryCode
from dashboard.services import audit
from dashboard.services.team import accounts, people, revocation
from dashboard.services.team.sign_in import cookies, factors, rules
from dashboard.views.sign_in.common import via


def _after_password(request: HttpRequest, user: User, then: str) -> HttpResponse:
    return HttpResponseRedirect(then if cookies.accept_password(request, user) else via("second-factor", then))


class SignIn(LoginView):
    template_name = "dashboard/sign_in.html"
    http_method_names = ["get", "head", "post"]

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(has_sso=bool(rules.provider()), sso_required=rules.sso_required(), **given)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.get_form()
        username = clean(form.fields["username"].to_python(form["username"].data) or "")  # as the form will read it
        try:
            rules.check_password_allowed()
            attempt = accounts.begin_attempt(username, request.META.get("REMOTE_ADDR", ""))
            if not form.is_valid():
                accounts.note_failure(attempt, username)
                return self.form_invalid(form)
            rules.check_password_allowed(form.get_user())
        except Refused as refusal:
            unchecked = self.get_form_class()(request, initial={"username": username})
            context = self.get_context_data(form=unchecked, problem=refusal)
            return self.render_to_response(context, status=refusal.status)
        accounts.note_success(attempt)
        return _after_password(request, form.get_user(), self.get_success_url())


class _JoinForm(UserCreationForm):  # type: ignore[type-arg]
    def clean_username(self) -> str:
        name = self.cleaned_data["username"]
        if people.is_taken(name):
            raise ValidationError("That name is taken. Choose another.")
        return str(name)


@login_not_required
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, code: str) -> HttpResponse:
    """Accept an invitation. Only posting the form uses the link up, since chat programs open links to preview them."""
    invitation, given = people.invitation_for(code), request.POST or None
    form = SetPasswordForm(invitation.user, given) if invitation.user else _JoinForm(given)
    if form.is_valid():
        return _after_password(request, people.accept(invitation, form), reverse("fleet"))
    return render(request, "dashboard/join.html", {"form": form, "invitation": invitation})


@login_not_required
@require_GET
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    if user := accounts.redeem(token):
        cookies.sign_in(request, user, "link", cookies.generation_of(user))
    elif not request.user.is_authenticated:
        raise Refused(403, "This link was used already or has expired. `pilothouse login-link` prints a new one.")
    return redirect("fleet")


def page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    if request.method == "POST":
        rules.check_password_allowed(user)
    # Whoever came by a link may have forgotten the old password.
    knows_password = user.has_usable_password() and cookies.stamp_of(request).way != "link"
    form = (PasswordChangeForm if knows_password else SetPasswordForm)(user, request.POST or None)
    if request.method == "POST" and form.is_valid():
        update_session_auth_hash(request, form.save())
        cookies.restamp(request, way="password")
        audit.record(person(user), "people", f"{user} set a new password")
        revocation.announce()
        messages.success(request, "Your password is set.")
        return redirect("account")
    context = {
        "form": None if rules.why_no_password(user) else form,
        "provider": rules.provider(),
        "identity": rules.identity_of(user),
        "factors": list(factors.of(user)),
        "codes_left": RecoveryCode.objects.filter(user=user).count(),
    }
    return render(request, "dashboard/settings/account.html", context)
