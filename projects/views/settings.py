"""A project's settings page: its members, invitations and keys."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from core.dialogs import delete_dialog, refusal_as_message
from core.purging import delete_on_record
from projects import actions, invitations, people
from projects.access import FORM, WRITE, ProjectRequest, project_view, require_site_admin
from projects.models import Role, User
from projects.shown_once import remember, shown_once


@project_view(Role.VIEWER)
def overview(request: ProjectRequest) -> HttpResponse:
    project = request.project
    context = {
        "site_admins": User.objects.filter(is_site_admin=True, is_active=True),
        "memberships": project.memberships.filter(user__is_site_admin=False)
        .select_related("user")
        .order_by("user__email"),
        "invitations": invitations.open_invitations().filter(project=project).order_by("id"),
        "keys": project.keys.order_by("id"),
        "roles": Role.choices,
    }
    return shown_once(request, "projects/settings.html", context, "key", "link")


@project_view(Role.ADMIN, WRITE)
def invite(request: ProjectRequest) -> HttpResponse:
    require_site_admin(request.user)
    token = invitations.invite(request.project, _posted_role(request))
    return remember(redirect(_address(request)), "link", request.build_absolute_uri(reverse("join", args=[token])))


@project_view(Role.ADMIN, WRITE)
def withdraw_invitation(request: ProjectRequest, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(request.project.invitations, id=invitation_id)
    delete_on_record(invitation, f"an invitation for the {invitation.get_role_display().lower()} role")
    messages.success(request, "That link no longer works.")
    return redirect(_address(request))


@project_view(Role.ADMIN, WRITE)
def add_member(request: ProjectRequest) -> HttpResponse:
    role = _posted_role(request)
    with refusal_as_message(request):
        people.add_member(request.project, person := people.find_person(request.POST.get("email", "")), role)
        messages.success(request, f"{person.email} now has the {role.label.lower()} role.")
    return redirect(_address(request))


@project_view(Role.ADMIN, WRITE)
def change_role(request: ProjectRequest, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(request.project.memberships, id=membership_id)
    people.set_role(membership, _posted_role(request))
    messages.success(request, f"{membership.user.email} now has the {membership.get_role_display().lower()} role.")
    return redirect(_address(request))


@project_view(Role.ADMIN, FORM)
def remove_member(request: ProjectRequest, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(request.project.memberships, id=membership_id)
    return delete_dialog(
        request,
        what=f"the membership of {membership.user.email}",
        also=[],
        instance=membership,
        back=_address(request),
        then=reverse("home") if membership.user == request.user else _address(request),
    )


@project_view(Role.ADMIN, WRITE)
def create_key(request: ProjectRequest) -> HttpResponse:
    back = redirect(_address(request))
    with refusal_as_message(request):
        return remember(back, "key", actions.create_key(request.project, request.POST.get("name", "")))
    return back


@project_view(Role.ADMIN, FORM)
def revoke_key(request: ProjectRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(request.project.keys, id=key_id)
    return delete_dialog(
        request,
        what=f"the API key “{key.name}”",
        also=["the access of every program that uses it"],
        instance=key,
        back=_address(request),
        then=_address(request),
    )


def _address(request: ProjectRequest) -> str:
    return reverse("settings", args=[request.project.slug])


def _posted_role(request: ProjectRequest) -> Role:
    try:
        return Role(int(request.POST.get("role", "")))
    except ValueError as error:
        raise BadRequest from error
