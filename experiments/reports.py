"""A page's figures as one HTML file, which needs neither Hive nor a network."""

from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from core.downloads import as_download

_STYLES = (
    "vendor/tabler/tabler.min.css",
    "css/theme.css",
    "css/frame.css",
    "css/data.css",
    "css/analysis.css",
    "css/review.css",
)
_SCRIPTS = ("vendor/plotly/plotly-cartesian.min.js", "js/charts.js")


def report(request: HttpRequest, template: str, title: str, context: dict[str, Any]) -> HttpResponse:
    assets = {"styles": _inlined(_STYLES), "scripts": _inlined(_SCRIPTS)}
    page = {**context, **assets, "title": title, "is_report": True, "can_edit": False, "made_at": timezone.now()}
    return as_download(render(request, template, page), title, "html")


@cache
def _inlined(names: tuple[str, ...]) -> list[SafeString]:
    return [mark_safe(Path(settings.BASE_DIR, "static", name).read_text("utf-8")) for name in names]
