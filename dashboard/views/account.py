"""Signing in, joining by invitation, and changing one's password."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from agentcore.text import clean
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.services import audit
from dashboard.services.team import accounts, people, revocation, tokens


class SignIn(LoginView):
    template_name = "dashboard/sign_in.html"
    http_method_names = ["get", "head", "post"]

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.get_form()
        username = clean(form.fields["username"].to_python(form["username"].data) or "")  # as the form will read it
        try:
            attempt = accounts.begin_attempt(username, request.META.get("REMOTE_ADDR", ""))
        except Refused as refusal:
            unchecked = self.get_form_class()(request, initial={"username": username})
            context = self.get_context_data(form=unchecked, problem=refusal)
            return self.render_to_response(context, status=refusal.status)
        if form.is_valid():
            accounts.note_success(attempt)
            return self.form_valid(form)
        accounts.note_failure(attempt, username)
        return self.form_invalid(form)


class _JoinForm(UserCreationForm):  # type: ignore[type-arg]
    def clean_username(self) -> str:
        name = self.cleaned_data["username"]
        reserved = {"nobody", "everyone", "pilothouse", *(each.name.lower() for each in tokens.BUILT_IN)}
        if name.lower() in reserved or User.objects.filter(username__iexact=name).exists():
            raise ValidationError("That name is taken. Choose another.")
        return str(name)


@login_not_required
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, code: str) -> HttpResponse:
    """Accept an invitation. Only posting the form uses the link up, since chat programs open links to preview them."""
    invitation, given = people.invitation_for(code), request.POST or None
    form = SetPasswordForm(invitation.user, given) if invitation.user else _JoinForm(given)
    if form.is_valid():
        login(request, people.accept(invitation, form))
        return redirect("fleet")
    return render(request, "dashboard/join.html", {"form": form, "invitation": invitation})


@login_not_required
@require_GET
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    if user := accounts.redeem(token):
        login(request, user)
        request.session["came_by_link"] = True
    elif not request.user.is_authenticated:
        raise Refused(403, "This link was used already or has expired. `pilothouse login-link` prints a new one.")
    return redirect("fleet")


def page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    # Whoever came by a link may have forgotten the old password.
    knows_password = user.has_usable_password() and not request.session.get("came_by_link")
    form = (PasswordChangeForm if knows_password else SetPasswordForm)(user, request.POST or None)
    if request.method == "POST" and form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop("came_by_link", None)
        audit.record(person(user), "people", f"{user} set a new password")
        revocation.announce()
        messages.success(request, "Your password is set.")
        return redirect("account")
    return render(request, "dashboard/settings/account.html", {"form": form})
