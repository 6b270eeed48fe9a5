"""A page's figures as one HTML file, which needs neither Hive nor a network."""

from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import slugify

_STYLES = ("vendor/tabler/tabler.min.css", "css/theme.css", "css/frame.css", "css/data.css", "css/analysis.css")
_SCRIPTS = ("vendor/plotly/plotly-cartesian.min.js", "js/charts.js")


def report(request: HttpRequest, template: str, title: str, context: dict[str, Any]) -> HttpResponse:
    assets = {"styles": _inlined(_STYLES), "scripts": _inlined(_SCRIPTS)}
    page = {**context, **assets, "title": title, "is_report": True, "can_edit": False, "made_at": timezone.now()}
    response = render(request, template, page)
    name = slugify(title, allow_unicode=True)[:100] or "report"
    response["Content-Disposition"] = str(content_disposition_header(True, f"{name}.html"))
    return response


@cache
def _inlined(names: tuple[str, ...]) -> list[SafeString]:
    return [mark_safe(Path(settings.BASE_DIR, "static", name).read_text("utf-8")) for name in names]
