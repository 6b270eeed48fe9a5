"""Checks that must come before Django sees a connection."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from core.api_replies import API, error_body
from traces.ingest import LARGEST_BODY

HEALTH = "/health"  # Load balancers ask for it by a bare IP address.

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]


def at_public_address(application: Application) -> Application:
    """With HIVE_PUBLIC_URL, every request is taken as made to it, whichever headers the proxy passes on."""
    public = urlsplit(settings.PUBLIC_URL)

    async def readdressed(scope: Message, receive: Receive, send: Send) -> None:
        if scope["path"] == HEALTH or _is_known(dict(scope["headers"]).get(b"host", b"").decode("latin-1")):
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scheme = public.scheme if scope["type"] == "http" else public.scheme.replace("http", "ws")
            scope = scope | {"scheme": scheme, "headers": [*others, (b"host", public.netloc.encode())]}
        await application(scope, receive, send)

    return readdressed if settings.PUBLIC_URL else application


def _is_known(host: str) -> bool:
    return validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)


def same_origin_only(application: Application) -> Application:
    """For WebSockets. Channels' own check would admit a page from any other port of this host."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        host, origin = (headers.get(name, b"").decode("latin-1").lower() for name in (b"host", b"origin"))
        if _is_known(host) and urlsplit(origin).netloc == host:
            await application(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return guarded


def bounded_bodies(application: Application) -> Application:
    """Django writes a whole body to disk before it asks who sent it, so the limit has to be applied here."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        limit = LARGEST_BODY if scope["path"].endswith("/v1/traces") else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        received = 0

        async def refuse() -> None:
            message, is_api = f"A request can hold at most {limit >> 20} MB.", scope["path"].startswith(API)
            headers = [(b"content-type", b"application/json" if is_api else b"text/plain")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": error_body(413, message) if is_api else message.encode()})

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await refuse()
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            await refuse()
        else:
            await application(scope, counted, send)

    return guarded
