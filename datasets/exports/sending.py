"""An export as a download, or as a file on disk."""

from itertools import chain
from pathlib import Path

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from core.downloads import as_download, streaming
from core.errors import Refusal, refusing_file_errors
from datasets.exports import FORMATS, format_of
from datasets.exports.rows import ExportedRows
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from hive_sdk.files import written_whole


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
    chunks = format_of(path.name).chunks(rows)
    with refusing_file_errors(f"write {path}"), written_whole(path) as file:
        file.writelines(chunks)
