"""The ways in that a setting opens: OpenID Connect, and a reset by mail."""

from allauth.account import views as allauth
from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.adapter import get_adapter
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET


@login_not_required
@never_cache
@require_GET  # The content security policy would not let a form lead to another host.
def to_provider(request: HttpRequest) -> HttpResponse:
    provider = get_adapter().get_provider(request, _provider_id())
    reply: HttpResponse = provider.redirect(
        request, "login", get_next_redirect_url(request), request.GET.get("invitation")
    )
    return reply


@login_not_required
def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    """The route has a `provider_id` only because allauth reverses it with one."""
    from allauth.socialaccount.providers.openid_connect.views import callback

    reply: HttpResponse = callback(request, _provider_id())
    return reply


@login_not_required
def forgotten_password(request: HttpRequest) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return render(request, "account/no_mail.html")
    reply: HttpResponse = allauth.password_reset(request)
    return reply


def _provider_id() -> str:
    if not settings.OIDC_NAME:
        raise Http404
    return str(settings.OIDC_ID)
