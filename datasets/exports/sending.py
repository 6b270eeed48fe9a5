"""An export as a download, or as a file on disk."""

import tempfile
from itertools import chain
from pathlib import Path

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from core.downloads import as_download, streaming
from core.errors import Refusal
from datasets.exports import FORMATS, format_of
from datasets.exports.rows import ExportedRows
from datasets.row_sets import VersionRows
from datasets.selection import Selection


def download(request: HttpRequest, source: VersionRows, ending: str, name: str, back: str) -> HttpResponseBase:
    """The rows that a page's address selects, in its order."""
    if ending not in FORMATS:
        raise Http404
    try:
        return streamed(request, Selection.from_query(source, request.GET), request.GET.get("sort", ""), ending, name)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(f"{back}?{request.GET.urlencode()}")


def streamed(request: HttpRequest, selection: Selection, sort: str, ending: str, name: str) -> HttpResponseBase:
    assert isinstance(selection.source, VersionRows)
    chunks = FORMATS[ending].chunks(selection.source.exported(selection.ordered(sort, 0, len(selection.positions()))))
    return as_download(streaming(request, chain([next(chunks)], chunks), FORMATS[ending].content_type), name, ending)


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
