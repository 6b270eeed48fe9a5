from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django_htmx.http import HttpResponseClientRefresh

from core.audit import Actor, acting_as
from core.text import quoted
from projects.models import ApiKey


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponse:  # type: ignore[override]
        # A redirect would put the sign-in page inside whatever asked for a fragment.
        if getattr(request, "htmx", False):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)


def name_the_actor(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def respond(request: HttpRequest) -> HttpResponse:
        with acting_as(lambda: _actor(request)):
            return get_response(request)

    return respond


def _actor(request: HttpRequest) -> Actor:
    if isinstance(key := getattr(request, "auth", None), ApiKey):
        return Actor(f"The API key {quoted(key.name)} ({key.hint}…)", key.project)
    return Actor(getattr(request.user, "email", "Someone not signed in"), getattr(request, "project", None))
