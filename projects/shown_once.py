"""A new secret, carried over a redirect so that reloading the page neither makes another nor shows it again."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.encryption import decrypt, encrypt

SECONDS = 60


def remember(reply: HttpResponse, kind: str, secret: str) -> HttpResponse:
    """In a cookie, as the session is stored in the database, where no key may be."""
    reply.set_cookie(
        f"hive_new_{kind}",
        encrypt(secret),
        SECONDS,
        path=reply["Location"],
        httponly=True,
        samesite="Strict",
        secure=settings.SESSION_COOKIE_SECURE,
    )
    return reply


def shown_once(request: HttpRequest, template: str, context: dict[str, Any], *kinds: str) -> HttpResponse:
    """The template finds each as `new_KIND`."""
    found = {
        f"new_{kind}": decrypt(text)
        for kind in kinds
        if (text := request.COOKIES.get(f"hive_new_{kind}", "")).isascii() and text
    }
    reply = render(request, template, context | found)
    for name in found:
        reply.delete_cookie(f"hive_{name}", request.path)
    return reply
