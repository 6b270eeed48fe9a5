"""How the API knows a request's project."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from projects.actions import find_key
from projects.models import ApiKey


class KeyAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, ApiKey]:
        if found := find_key(key):
            return AnonymousUser(), found
        raise AuthenticationFailed("This API key is unknown, or has been revoked.")


class HasKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, ApiKey)
