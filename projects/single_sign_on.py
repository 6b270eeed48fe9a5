"""OpenID Connect. The provider says who someone is; only an existing account or an invitation lets them in."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import render

from core import audit
from core.errors import Refusal
from projects.invitations import accept, find_invitation
from projects.models import User

logger = logging.getLogger(__name__)


class InvitedOrKnownAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        try:
            with transaction.atomic():
                _admit(request, sociallogin)
        except Refusal as refusal:
            raise _turned_away(request, str(refusal), 403) from refusal

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        if exception:
            logger.warning("Signing in through HIVE_OIDC_ISSUER failed: %s", exception)
        cause = (
            "Hive could not complete it, and its log has the cause" if exception else "it was refused or had expired"
        )
        raise _turned_away(request, f"Signing in with {settings.OIDC_NAME} failed: {cause}.", 401)


def _admit(request: HttpRequest, login: Any) -> None:
    invitation = find_invitation(token) if (token := login.state.get("data")) else None
    if token and not invitation:
        raise Refusal("The invitation has been used, has expired or was withdrawn.")
    if not login.is_existing:
        if not (email := login.user.email.lower()):
            raise Refusal(f"{settings.OIDC_NAME} did not give your email address, which Hive needs.")
        if User.objects.filter(email__iexact=email).exists():
            raise Refusal(
                f"{email} has an account, but {settings.OIDC_NAME} does not say that it has verified the address."
            )
        if not invitation:
            raise Refusal(f"{email} has no account in Hive. Ask the site admin for an invitation.")
        login.user.email = email
        login.user.set_unusable_password()
        login.save(request)
    elif not login.account.pk:
        audit.record(f"Linked the account to {settings.OIDC_NAME}", actor=login.user.email)
    if invitation and login.user.is_active:
        accept(invitation, login.user)


def _turned_away(request: HttpRequest, reason: str, status: int) -> Exception:
    stop: Exception = ImmediateHttpResponse(
        render(request, "account/turned_away.html", {"reason": reason}, status=status)
    )
    return stop
