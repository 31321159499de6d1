from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from dashboard.access import Refused
from dashboard.services import accounts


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
        messages.success(request, "Your password is set.")
        return redirect("account")
    return render(request, "dashboard/settings/account.html", {"form": form})
