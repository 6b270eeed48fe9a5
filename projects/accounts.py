from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.db import transaction
from django.http import HttpRequest

from projects.invitations import accept
from projects.models import User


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

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kwargs: Any
    ) -> None:
        if "logged_" not in message_template:  # The next page shows that well enough.
            super().add_message(request, level, message_template, *args, **kwargs)
