import sys

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.crypto import constant_time_compare
from django.views import defaults
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from core.api_replies import API, UNAVAILABLE, error_reply
from core.heartbeats import live_workers
from core.outages import outage
from hive.database import database_answers
from hive.metrics import registry
from hive.status import current_status
from hive_sdk import __version__
from projects.access import site_admin_view


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    if not database_answers():
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
def workers(request: HttpRequest) -> HttpResponse:
    states = list(map(bool, live_workers().values_list("jobs", flat=True)))
    return render(request, "frame/workers.html", {"count": len(states), "busy": sum(states)})


@site_admin_view()
def status(request: HttpRequest) -> HttpResponse:
    context = {"status": current_status(), "version": __version__}
    return render(
        request, "status/figures.html" if request.headers.get("HX-Target") == "figures" else "status/page.html", context
    )


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    has_token = constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}")
    if (settings.METRICS_TOKEN and has_token) or getattr(request.user, "is_site_admin", False):
        return HttpResponse(generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)
    return error_reply(401, "Set HIVE_METRICS_TOKEN, and send it as in: Authorization: Bearer TOKEN")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    is_api = request.path.startswith(API)
    if isinstance(exception, DisallowedHost):
        # Plain text, because this host is refused the style sheets too.
        advice = "Hive does not answer to this host name. Start it with HIVE_PUBLIC_URL or HIVE_ALLOWED_HOSTS set."
        return error_reply(400, advice) if is_api else HttpResponse(advice, status=400, content_type="text/plain")
    if is_api:
        return error_reply(400, "Hive cannot read this request.")
    return HttpResponse(render_to_string("400.html"), status=400)


def server_error(request: HttpRequest) -> HttpResponse:
    if outage(sys.exception()):
        reply = (
            error_reply(503, UNAVAILABLE)
            if request.path.startswith(API)
            else HttpResponse(render_to_string("503.html", {"cause": UNAVAILABLE}), status=503)
        )
        reply["Retry-After"] = "5"
        return reply
    if request.path.startswith(API):
        return error_reply(500, "Something went wrong in Hive. Its log has the cause.")
    return defaults.server_error(request)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    explanation = "That form had expired, or came from another site. Go back, reload the page and try again."
    if settings.PUBLIC_URL:
        explanation += f" This Hive's pages work only at {settings.PUBLIC_URL}."
    elif request.headers.get("Origin", "").startswith("https://"):
        explanation += " If Hive is behind a TLS proxy, set HIVE_PUBLIC_URL to this address."
    return render(request, "403.html", {"exception": explanation}, status=403)
