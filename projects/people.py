"""Changing accounts and memberships."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.db import transaction
from django.urls import reverse

from core import audit
from core.errors import Refusal
from core.text import quoted, storable
from projects.models import Membership, Project, Role, User


def find_person(email: str) -> User:
    if person := User.objects.filter(email__iexact=storable(email).strip()).first():
        return person
    raise Refusal(f"No account has the address {quoted(email)}. The site admin can invite them.")


@transaction.atomic
def add_member(project: Project, person: User, role: Role) -> None:
    if person.is_site_admin or not project.memberships.get_or_create(user=person, defaults={"role": role})[1]:
        raise Refusal(f"{person.email} is already in this project.")
    audit.record(f"Added {person.email}, with the {role.label.lower()} role", project)


@transaction.atomic
def set_role(membership: Membership, role: Role) -> None:
    if role != (former := Role(membership.role)):
        membership.role = role
        membership.save(update_fields=["role"])
        change = f"from {former.label.lower()} to {role.label.lower()}"
        audit.record(f"Changed the role of {membership.user.email} {change}", membership.project)


def set_site_admin(person: User, *, is_admin: bool) -> str:
    did = f"Made {person.email} a site admin" if is_admin else f"Took the site admin's role from {person.email}"
    return _change(person, did, is_site_admin=is_admin)


def set_open(person: User, *, is_open: bool) -> str:
    """An account is closed rather than deleted, because labels and versions carry its name."""
    return _change(person, f"{'Reopened' if is_open else 'Closed'} the account of {person.email}", is_active=is_open)


def reset_path(person: User) -> str:
    """Of a link that sets a new password. It works until it has been used, or its person has signed in."""
    if not person.is_active:
        raise Refusal(f"The account of {person.email} is closed. Reopen it under People first.")
    audit.record(f"Made a link that resets the password of {person.email}")
    token = default_token_generator.make_token(person)
    return reverse("account_reset_password_from_key", args=[user_pk_to_url_str(person), token])


@transaction.atomic
def _change(person: User, action: str, **fields: bool) -> str:
    admins = User.objects.filter(is_site_admin=True, is_active=True)
    list(admins.select_for_update(no_key=True).order_by("id"))  # Or two could remove each other at once.
    User.objects.filter(id=person.id).update(**fields)
    if not admins.exists():
        raise Refusal("Hive needs a site admin. Make someone else one first.")
    audit.record(action)
    return action
