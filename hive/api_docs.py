"""The API's schema and the page that shows it. Neither holds anyone's data, so neither needs a key."""

from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from core.api_replies import JsonRenderer, error_reply
from hive_sdk.encoding import encode


@cache
def _schema() -> bytes:
    from drf_spectacular.generators import SchemaGenerator

    return encode(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_schema(), JsonRenderer.media_type)


@login_not_required
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@login_not_required
@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    """Django would redirect an address that lacks its slash, and a client would then turn its POST into a GET."""
    slash = "" if request.path.endswith("/") else " Each one ends with a slash."
    return error_reply(404, f"There is no such route. They are listed at /api/v1/docs/.{slash}")
