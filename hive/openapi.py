"""The API's description, drawn from the annotations that its routes are checked by."""

import inspect
from typing import Any

import msgspec
from django.http import HttpResponseBase
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from core.api_replies import Error, JsonRenderer
from datasets.exports import FORMATS
from projects.authentication import KeyAuthentication

_REFERENCE = "#/components/schemas/{name}"


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class, name = KeyAuthentication, "key"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class AnnotatedSchema(AutoSchema):
    @property
    def handler(self) -> Any:
        return getattr(self.view, self.method.lower())

    def get_operation_id(self) -> str:
        return str(self.handler.operation)

    def get_description(self) -> str:  # type: ignore[override]
        return inspect.getdoc(self.handler) or ""

    def get_summary(self) -> str:
        return self.get_operation_id().replace("_", " ").capitalize()

    def get_override_parameters(self) -> list[Any]:
        found = [OpenApiParameter("ending", str, "path", enum=list(FORMATS))] if "{ending}" in self.path else []
        if shape := self.handler.hints.get("query"):
            schema = msgspec.json.schema_components([shape])[1][shape.__name__]
            for name, described in schema["properties"].items():
                # An address leaves a parameter out, and has no null.
                its = {**described, **described.get("anyOf", [{}])[0]}
                its = {key: value for key, value in its.items() if key != "anyOf" and value not in (None, [], "")}
                required, description = name in schema["required"], its.pop("description", "")
                found.append(OpenApiParameter(name, its, required=required, description=description))
        return found

    def get_request_serializer(self) -> Any:
        if (shape := self.handler.hints.get("body")) is bytes:
            return {"application/octet-stream": OpenApiTypes.BINARY}
        return shape and {JsonRenderer.media_type: self._described(shape)}

    def get_response_serializers(self) -> Any:
        shape, status = self.handler.hints["return"], self.handler.status
        replies: dict[Any, Any] = {"4XX": OpenApiResponse(self._described(Error), "The cause, and how to mend it.")}
        if shape is type(None):
            return {204: OpenApiResponse(description="Done."), **replies}
        if shape is HttpResponseBase:
            return {(status, "*/*"): OpenApiResponse(OpenApiTypes.BINARY, "A file."), **replies}
        return {status: OpenApiResponse(self._described(shape), "Done."), **replies}

    def _get_request_body(self, direction: str = "request") -> Any:
        body = super()._get_request_body(direction)  # type: ignore[no-untyped-call]
        if body and (example := self.handler.example):
            body["content"][JsonRenderer.media_type]["example"] = example
        return body and {**body, "required": True}

    def _described(self, shape: type) -> dict[str, Any]:
        (schema,), components = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
        for name, component in components.items():
            self.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, component, name))  # type: ignore[no-untyped-call]
        return schema
