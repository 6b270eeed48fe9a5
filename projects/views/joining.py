from typing import Any

from allauth.account.views import SignupView
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from core.errors import Refusal
from projects.invitations import accept, find_invitation
from projects.models import User


class InvitedSignupView(SignupView):
    template_name = "account/join.html"

    def form_valid(self, form: Any) -> HttpResponse:
        # allauth would answer by mail, which Hive does not send.
        if User.objects.filter(email__iexact=form.cleaned_data["email"]).exists():
            form.add_error("email", "This address already has an account. Sign in to accept the invitation.")
            response: HttpResponse = self.form_invalid(form)
        else:
            response = super().form_valid(form)
        return response


@login_not_required
@never_cache
def join(request: Any, token: str) -> HttpResponse:
    request.invitation = invitation = find_invitation(token)
    try:
        if invitation is None:
            raise Refusal("This link has been used, has expired or was withdrawn.")
        if not request.user.is_authenticated:
            response: HttpResponse = InvitedSignupView.as_view()(request)
            return response
        if request.method == "POST":
            accept(invitation, request.user)
            return redirect(invitation.project or "home")
    except Refusal as refusal:
        return render(request, "account/link_spent.html", {"reason": refusal}, status=410)
    return render(request, "account/join.html")
