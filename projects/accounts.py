import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse

from core import audit
from projects.invitations import accept
from projects.models import User

logger = logging.getLogger(__name__)


class InvitationOnlyAdapter(DefaultAccountAdapter):
    """Sign-up is open only to a request that carries an invitation."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return hasattr(request, "invitation")

    def save_user(self, request: Any, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)  # Hashing is slow, so it precedes the transaction.
        with transaction.atomic():
            user.save()
            accept(request.invitation, user)
        return user

    def get_reset_password_from_key_url(self, key: str) -> str:
        return str(self.request.build_absolute_uri(reverse("account_reset_password_from_key", args=key.split("-", 1))))

    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        audit.record("Set a new password", actor=user.email)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """An error page would tell a stranger that the address has an account."""
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.error("Could not send mail through HIVE_EMAIL_URL: %s", error)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kwargs: Any
    ) -> None:
        if "logged_" not in message_template:  # The next page shows that well enough.
            super().add_message(request, level, message_template, *args, **kwargs)
