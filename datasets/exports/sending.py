"""An export as a download, or as a file on disk."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from itertools import chain
from pathlib import Path

from asgiref.sync import sync_to_async
from django.contrib import messages
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect

from core.downloads import as_download
from core.errors import Refusal
from datasets.explorer import Explorer
from datasets.exports import FORMATS, format_of
from datasets.exports.rows import ExportedRows
from datasets.row_sets import VersionRows


def download(explorer: Explorer, ending: str, name: str, back: str) -> HttpResponseBase:
    """The rows that a page's address selects, in its order."""
    request = explorer.request
    if not (form := FORMATS.get(ending)):
        raise Http404
    try:
        assert isinstance(explorer.source, VersionRows)
        chunks = form.chunks(explorer.source.exported(explorer.ordered_positions()))
        chunks = chain([next(chunks)], chunks)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(f"{back}?{request.GET.urlencode()}")
    # Under ASGI, Django would gather a plain iterator into one list before sending any of it.
    content = _one_by_one(chunks) if isinstance(request, ASGIRequest) else chunks
    return as_download(StreamingHttpResponse(content, content_type=form.content_type), name, ending)


def write_file(rows: ExportedRows, path: Path) -> None:
    """It appears whole or not at all."""
    chunks = format_of(path.name).chunks(rows)
    try:
        with tempfile.TemporaryDirectory(prefix=".hive-", dir=path.parent) as folder:
            with (unfinished := Path(folder, "export")).open("wb") as file:
                file.writelines(chunks)
            unfinished.replace(path)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {(error.strerror or 'not a file').lower()}.") from error


async def _one_by_one(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    following = sync_to_async(lambda: next(chunks, None))
    while (chunk := await following()) is not None:
        yield chunk
