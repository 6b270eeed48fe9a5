"""The API's replies as bytes, and the one shape of its errors, wherever they arise."""

import logging
from typing import Any, Literal, TypedDict

from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig
from django.db import IntegrityError, OperationalError
from django.http import Http404, HttpResponse
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.renderers import BaseRenderer

from core.errors import Conflict, Refusal
from hive_sdk.encoding import encode

logger = logging.getLogger(__name__)

API = "/api/"
UNAVAILABLE = "Hive cannot use its database just now: it is restarting, or its disk is full. Try again in a moment."
Code = Literal[
    "invalid",
    "unauthenticated",
    "not_found",
    "wrong_method",
    "conflict",
    "too_large",
    "refused",
    "failed",
    "unavailable",
]
CODES: dict[int, Code] = {
    400: "invalid",
    401: "unauthenticated",
    404: "not_found",
    405: "wrong_method",
    409: "conflict",
    413: "too_large",
    422: "refused",
    500: "failed",
    503: "unavailable",
}


class Cause(TypedDict):
    code: Code
    message: str


class Error(TypedDict):
    error: Cause


class JsonRenderer(BaseRenderer):
    media_type, format, charset = "application/json", "json", None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else encode(data)


def error_body(status: int, message: str) -> bytes:
    return encode(Error(error=Cause(code=CODES.get(status, "invalid"), message=message)))


def error_reply(status: int, message: str) -> HttpResponse:
    reply = HttpResponse(error_body(status, message), JsonRenderer.media_type, status)
    if status == 401:
        reply["WWW-Authenticate"] = "Bearer"
    return reply


def reply_to_exception(error: Exception, context: object) -> HttpResponse | None:
    match error:
        case Refusal():
            return error_reply(409 if isinstance(error, Conflict) else 422, str(error))
        case NotAuthenticated():
            return error_reply(401, "Send a project's API key, as in: Authorization: Bearer KEY")
        case APIException():
            return error_reply(error.status_code, str(error.detail))
        case Http404() | ObjectDoesNotExist():
            return error_reply(404, "This key's project has nothing at that address.")
        case RequestDataTooBig():
            return error_reply(413, "The request is too large.")
        case IntegrityError():
            return error_reply(409, "Something else changed this at the same moment. Nothing was stored; try again.")
        case OperationalError():
            logger.exception("The database failed an API request")
            return error_reply(503, UNAVAILABLE)
    return None
