"""The only way to an account or a membership: a link that works once."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import audit
from core.errors import Refusal
from projects.actions import DEFAULT_PROJECT, create_project
from projects.models import Invitation, Project, Role, User
from projects.tokens import digest, new_token

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(project: Project | None, role: Role) -> str:
    """The link's token, which is not stored."""
    token = new_token()
    Invitation.objects.create(project=project, role=role, digest=digest(token), expires_at=timezone.now() + LIFETIME)
    if project:
        audit.record(f"Made an invitation for the {role.label.lower()} role", project)
    return token


@transaction.atomic
def invite_first_account() -> str | None:
    """A fresh link that replaces any earlier one, for as long as nobody has an account."""
    Invitation.objects.filter(project=None).delete()
    return None if User.objects.exists() else invite(None, Role.ADMIN)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().select_related("project").filter(digest=digest(token)).first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    # Deleting is the claim: of two people who submit at once, one deletes nothing.
    if not open_invitations().filter(id=invitation.id).delete()[0]:
        raise Refusal("This link has just been used.")
    if invitation.project:
        membership, _ = user.memberships.get_or_create(project=invitation.project, defaults={"role": invitation.role})
        membership.role = max(membership.role, invitation.role)
        membership.save()
        role = membership.get_role_display().lower()
        audit.record(f"Joined by invitation, with the {role} role", invitation.project, actor=user.email)
        return
    user.is_site_admin = True
    user.save(update_fields=["is_site_admin"])
    with audit.acting_as(lambda: audit.Actor(user.email)):
        audit.record("Made the first account")
        if not Project.objects.exists():
            create_project(DEFAULT_PROJECT)
