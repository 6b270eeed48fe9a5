from typing import TypeVar

from django.http import HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

Response = TypeVar("Response", bound=HttpResponseBase)


def as_download(response: Response, title: str, ending: str) -> Response:
    name = slugify(title, allow_unicode=True)[:100] or "hive"
    response["Content-Disposition"] = str(content_disposition_header(True, f"{name}.{ending}"))
    return response
