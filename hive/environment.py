"""Reading the settings that users give, and refusing one that cannot be right."""

import math
import os
from email.utils import parseaddr
from hashlib import sha256
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from core.logs import conceal

DEFAULT_PORTS = {"http": 80, "https": 443}
MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def secret(name: str, shortest: int = 0) -> str:
    if 0 < len(value := text(name)) < shortest:
        raise ImproperlyConfigured(f"{name} needs {shortest} characters or more. “openssl rand -hex 32” makes one.")
    return conceal(value)


def choice(name: str, *choices: str) -> str:
    """The first is the default."""
    if (value := text(name).lower() or choices[0]) not in choices:
        raise ImproperlyConfigured(f"{name} is {' or '.join(choices)}.")
    return value


def seconds(name: str, default: float) -> float:
    try:
        value = float(text(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value <= 86_400:
        raise ImproperlyConfigured(f"{name} is a number of seconds, up to a day's.")
    return value


def public_address(name: str) -> SplitResult:
    """As a browser writes an origin. Its parts are blank if it is unset."""
    if not (value := text(name)):
        return urlsplit("")
    try:
        parts = urlsplit(value.lower().rstrip("/"))
        is_origin = parts.hostname and parts.port != 0 and not (parts.path or parts.query or parts.fragment)
        host = parts.netloc.removesuffix(f":{DEFAULT_PORTS[parts.scheme]}").encode("idna").decode()
    except ValueError, KeyError:
        is_origin = False
    if not is_origin or "@" in host:
        raise ImproperlyConfigured(f"{name} must look like https://hive.example.com, with no path.")
    return parts._replace(netloc=host)


def mailers(name: str) -> dict[str, Any]:
    try:
        parts = urlsplit(text(name) or "smtp://localhost")  # Django wants one, even if nothing is sent.
        port = MAIL_PORTS[parts.scheme]
        options = {
            "host": parts.hostname or "localhost",
            "port": parts.port or port,
            "username": unquote(parts.username or ""),
            "password": conceal(unquote(parts.password or "")),
            "use_tls": parts.scheme == "smtp+tls",
            "use_ssl": parts.scheme == "smtp+ssl",
            "timeout": 10,
        }
    except ValueError, KeyError:
        raise ImproperlyConfigured(f"{name} must look like smtp+tls://USER:PASSWORD@HOST:587.") from None
    return {"default": {"OPTIONS": options}}


def sender(name: str, default: str) -> str:
    if "@" not in parseaddr(value := text(name) or default)[1]:
        raise ImproperlyConfigured(f"{name} must look like hive@example.com.")
    return value


def identity_provider() -> dict[str, Any] | None:
    """In allauth's terms."""
    issuer, client, password = text("HIVE_OIDC_ISSUER"), text("HIVE_OIDC_CLIENT_ID"), secret("HIVE_OIDC_CLIENT_SECRET")
    if not (issuer or client or password):
        return None
    if not (issuer and client):
        raise ImproperlyConfigured("OpenID Connect needs both HIVE_OIDC_ISSUER and HIVE_OIDC_CLIENT_ID.")
    parts = urlsplit(issuer := issuer.removesuffix("/.well-known/openid-configuration").rstrip("/"))
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured("HIVE_OIDC_ISSUER must begin with https://, unless it is on this machine.")
    return {
        # Two providers may give the same id to different people, so accounts are linked to one by its address.
        "provider_id": sha256(issuer.encode()).hexdigest()[:16],
        "name": text("HIVE_OIDC_NAME") or "single sign-on",
        "client_id": client,
        "secret": password,
        "settings": {"server_url": issuer, "oauth_pkce_enabled": True, "email_authentication": True},
    }
