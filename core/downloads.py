from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify


def as_download[Response: HttpResponseBase](response: Response, title: str, ending: str) -> Response:
    name = slugify(title, allow_unicode=True)[:100] or "hive"
    response["Content-Disposition"] = str(content_disposition_header(True, f"{name}.{ending}"))
    return response


def streaming(request: HttpRequest, chunks: Iterator[bytes], content_type: str) -> StreamingHttpResponse:
    # Under ASGI, Django would gather a plain iterator into one list before sending any of it.
    content = _one_by_one(chunks) if isinstance(request, ASGIRequest) else chunks
    return StreamingHttpResponse(content, content_type=content_type)


async def _one_by_one(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    following = sync_to_async(lambda: next(chunks, None))
    while (chunk := await following()) is not None:
        yield chunk
