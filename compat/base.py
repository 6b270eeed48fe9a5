"""What the routes share: the SDK's shape of errors, and its two generations."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.request import Request

from core.api_replies import reply_to_exception
from core.errors import Refusal
from core.text import shorten
from projects.api import ProjectApi, Strict

Object = dict[str, Any]


class OfProject(Strict, kw_only=True):
    """Release 0.2 names a project in these. The key alone decides which it is."""

    project: str | None = None
    project_id: str | None = None
    project_name: str | None = None
    task: str | None = None


class Missing(Exception):
    def __init__(self, kind: str, key: str) -> None:
        super().__init__(f"This key's project has no {kind} {shorten(key)!r}.")


class CompatApi(ProjectApi):
    schema = None

    @property
    def is_old(self) -> bool:
        """Release 0.2, whose routes have no /v1."""
        return not self.request.path.startswith("/v1/")

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        query = request._request.GET = request._request.GET.copy()  # type: ignore[assignment]
        for name in [name for name in query if name.endswith("[]")]:
            query.setlist(name[:-2], query.pop(name))
        super().initial(request, *args, **kwargs)

    def get_exception_handler(self) -> Callable[..., Any]:
        return _reply_to_exception

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return unsupported(request)


def given(struct: msgspec.Struct) -> Object:
    """The fields that were sent, without the project's name."""
    fields = msgspec.to_builtins(struct).items()
    return {name: value for name, value in fields if value is not None and name not in OfProject.__struct_fields__}


def refuse_any(struct: msgspec.Struct, *names: str) -> None:
    for name in names:
        if getattr(struct, name) not in (None, False, [], {}, "", "[]"):
            raise Refusal(f"Hive does not support `{name}` here. Leave it out.")


@login_not_required
@csrf_exempt
def unsupported(request: HttpRequest, **_: object) -> HttpResponse:
    message = (
        f"Hive does not serve {request.method} {shorten(request.path, 200)}. Its docs/honeyhive.md lists what it does."
    )
    return _error(404, "not_supported", message)


def _reply_to_exception(error: Exception, context: object) -> HttpResponse | None:
    if isinstance(error, Missing):
        return _error(404, "not_found", str(error))
    if (reply := reply_to_exception(error, context)) is None:
        return None
    return _error(reply.status_code, **msgspec.json.decode(reply.content)["error"])


def _error(status: int, code: str, message: str) -> HttpResponse:
    return JsonResponse({"message": message, "errorCode": code}, status=status)
