from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.http import require_safe

from core.api_replies import API, error_reply
from core.heartbeats import live_workers


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return JsonResponse({"status": "ok"})


@require_safe
def workers(request: HttpRequest) -> HttpResponse:
    states = list(live_workers().values_list("busy", flat=True))
    return render(request, "frame/workers.html", {"count": len(states), "busy": sum(states)})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    is_api = request.path.startswith(API)
    if isinstance(exception, DisallowedHost):
        # Plain text, because this host is refused the style sheets too.
        advice = "Hive does not answer to this host name. Add it to HIVE_ALLOWED_HOSTS and start Hive again."
        return error_reply(400, advice) if is_api else HttpResponse(advice, status=400, content_type="text/plain")
    if is_api:
        return error_reply(400, "Hive cannot read this request.")
    return HttpResponse(render_to_string("400.html"), status=400)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith(API):
        return error_reply(500, "Something went wrong in Hive. Its log has the cause.")
    return defaults.server_error(request)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    explanation = "That form had expired, or came from another site. Go back, reload the page and try again."
    return render(request, "403.html", {"exception": explanation}, status=403)
