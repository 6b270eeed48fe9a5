"""The site admin's page of all accounts."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core.dialogs import refusal_as_message
from projects import people
from projects.access import WRITE, site_admin_view
from projects.models import User
from projects.shown_once import remember, shown_once


@site_admin_view()
def everyone(request: HttpRequest) -> HttpResponse:
    accounts = User.objects.order_by("-is_active", "email").prefetch_related("memberships__project")
    return shown_once(request, "projects/people.html", {"people": accounts}, "reset")


@site_admin_view(WRITE)
def change(request: HttpRequest, user_id: int) -> HttpResponse:
    person, back = get_object_or_404(User, id=user_id), redirect("people")
    with refusal_as_message(request):
        match action := request.POST.get("action"):
            case "reset":
                return remember(back, "reset", request.build_absolute_uri(people.reset_path(person)))
            case "promote" | "demote":
                done = people.set_site_admin(person, is_admin=action == "promote")
            case "reopen" | "close":
                done = people.set_open(person, is_open=action == "reopen")
            case _:
                raise BadRequest
        messages.success(request, f"{done}.")
        return redirect("home") if person == request.user else back
    return back
