"""What every API route shares: a key names the project, and a method's annotations say what it takes and gives."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypedDict, get_args, get_origin, get_type_hints

import msgspec
from django.db.models import Model, QuerySet
from django.http import HttpResponseBase, QueryDict
from msgspec import Meta
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from core.text import DEEPEST_NESTING, LONGEST_NAME
from projects.models import Project

MOST_PER_PAGE = 1000

Method = Callable[..., Any]
Name = Annotated[str, Meta(max_length=LONGEST_NAME)]
Number = Annotated[int, Meta(ge=1, le=2**53)]


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt filter or option is refused. Passing over it would give believable wrong figures."""


class Paging(Strict):
    cursor: Annotated[Number, Meta(description="From the `next` of the page before.")] | None = None
    limit: Annotated[int, Meta(ge=1, le=MOST_PER_PAGE)] = 100


class Page[Item](TypedDict):
    results: list[Item]
    next: str | None


class ProjectReport(TypedDict):
    name: str
    slug: str


class ProjectApi(APIView):
    """Its methods reach objects only through `project`."""

    @property
    def project(self) -> Project:
        key: Any = self.request.auth
        project: Project = key.project
        return project

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Each route has one format, whatever the request accepts."""
        return super().perform_content_negotiation(request, force=True)

    def next_page(self, cursor: int, **fixed: object) -> str:
        address = self.request.build_absolute_uri()
        for name, value in {**fixed, "cursor": cursor}.items():
            address = replace_query_param(address, name, str(value))
        return address

    def newest_first[Stored: Model, Item](
        self, objects: QuerySet[Stored], paging: Paging, report: Callable[[Stored], Item]
    ) -> Page[Item]:
        older = objects.filter(pk__lt=paging.cursor) if paging.cursor else objects
        found = list(older.order_by("-pk")[: paging.limit + 1])
        following = self.next_page(found[-2].pk) if len(found) > paging.limit else None
        return {"results": list(map(report, found[: paging.limit])), "next": following}


def endpoint(name: str, status: int = 200, example: object = None) -> Callable[[Method], Method]:
    """For a method that may take a `query` and a `body`. It returns what is to be sent as JSON, or a whole response."""

    def decorate(method: Method) -> Method:
        hints = get_type_hints(method)

        @wraps(method)
        def handle(self: ProjectApi, request: Request, **given: Any) -> HttpResponseBase:
            query = _read_query(request.query_params, hints.get("query", Strict))
            given |= {"query": query} if "query" in hints else {}
            given |= {"body": _read_body(request.body, hints["body"])} if "body" in hints else {}
            reply = method(self, **given)
            return reply if isinstance(reply, HttpResponseBase) else Response(reply, 204 if reply is None else status)

        vars(handle).update(operation=name, status=status, example=example, hints=hints)
        return handle

    return decorate


def _read_query(query: QueryDict, shape: type[Strict]) -> Strict:
    lists = {field.name for field in msgspec.structs.fields(shape) if _is_list(field.type)}
    values = {name: texts if name in lists or len(texts) > 1 else texts[0] for name, texts in query.lists()}
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ParseError(f"The address's parameters are not right: {error}.") from error


def _is_list(annotation: Any) -> bool:
    bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    return get_origin(bare) is list


def _read_body(body: bytes, shape: type) -> object:
    try:
        return body if shape is bytes else msgspec.json.decode(body or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ParseError(f"The request's JSON is not right: {error}.") from error
    except RecursionError as error:
        raise ParseError(
            f"The request's JSON is nested too deeply. A row may have {DEEPEST_NESTING} levels."
        ) from error


class KeysProject(ProjectApi):
    @endpoint("get_project")
    def get(self) -> ProjectReport:
        """The project that the key belongs to."""
        return {"name": self.project.name, "slug": self.project.slug}
