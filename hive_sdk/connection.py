"""Requests to one Hive, with one key."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from urllib.parse import parse_qs, urlsplit

import msgspec
import requests

from hive_sdk.encoding import encode
from hive_sdk.errors import HiveError, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT_SECONDS = (10, 300)  # To connect, and to answer.
GET_PATIENCE_SECONDS = 2.0
LONGEST_BACKOFF_SECONDS = 5.0
_PASSING = (408, 429, 500, 502, 503, 504)


class Connection:
    def __init__(self, url: str | None, api_key: str | None) -> None:
        self.url = (url or os.environ.get("HIVE_URL") or DEFAULT_URL).strip().rstrip("/").removesuffix("/api/v1")
        key = (api_key or os.environ.get("HIVE_API_KEY", "")).strip()
        if not self.url.startswith(("http://", "https://")) or "@" in self.url:
            raise HiveError(f"Hive's address looks like {DEFAULT_URL}. Set it in HIVE_URL, or pass `url`.")
        if not (key and key.isascii() and key.isprintable()):
            raise HiveError(
                "Hive needs an API key, from a project's settings page or `hive create_key`. "
                "Set it in HIVE_API_KEY, or pass `api_key`."
            )

        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {key}"
            return request

        self._session = requests.Session()
        self._session.auth = authorize  # A plain header would give way to an entry in ~/.netrc.

    def call(self, method: str, route: str, body: Any = None, *, patience: float | None = None, **query: Any) -> Any:
        """It is tried again for `patience` seconds. That is for requests that are safe to repeat, as every GET is."""
        content = self.send(method, route, body, patience=patience, **query).content
        try:
            return msgspec.json.decode(content) if content else None
        except msgspec.DecodeError:
            raise HiveError(f"What answers at {self.url} is not Hive. Check HIVE_URL.") from None

    def pages(self, route: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self.call("GET", route, **query)
            yield from page["results"]
            if not page["next"]:
                return
            query = parse_qs(urlsplit(page["next"]).query)  # Behind a proxy, its host may not be the one to use.

    def download(self, route: str, file: IO[bytes], **query: Any) -> None:
        with self.send("GET", route, stream=True, **query) as response:
            try:
                file.writelines(response.iter_content(2**20))
            except requests.RequestException as error:
                raise Unreachable(f"Hive at {self.url} broke off a download.") from error

    def send(
        self,
        method: str,
        route: str,
        body: Any = None,
        *,
        patience: float | None = None,
        stream: bool = False,
        **query: Any,
    ) -> requests.Response:
        patience = GET_PATIENCE_SECONDS * (method == "GET") if patience is None else patience
        deadline, delay = time.monotonic() + patience, 0.1
        content = body if body is None or isinstance(body, bytes) else encode(body)
        while True:
            try:
                return self._once(method, route, content, query, stream)
            except Unreachable:
                if time.monotonic() + delay > deadline:
                    raise
            time.sleep(delay)
            delay = min(2 * delay, LONGEST_BACKOFF_SECONDS)

    def _once(
        self, method: str, route: str, body: bytes | None, query: dict[str, Any], stream: bool
    ) -> requests.Response:
        try:
            response = self._session.request(
                method,
                f"{self.url}/api/v1/{route.strip('/')}/",
                params=query,
                data=body,
                headers={"Content-Type": "application/octet-stream" if "/chunks/" in route else "application/json"},
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=stream,
            )
        except requests.exceptions.SSLError as error:
            raise HiveError(
                f"The certificate at {self.url} is not trusted. REQUESTS_CA_BUNDLE can name your own."
            ) from error
        except requests.RequestException:
            raise Unreachable(f"Hive does not answer at {self.url}. Check that it is running, and HIVE_URL.") from None
        if response.status_code < 300:
            return response
        message, code = f"{self.url} answered {response.status_code} {response.reason}, and not as Hive does.", ""
        with suppress(ValueError, LookupError, TypeError):
            message, code = (response.json()["error"][part] for part in ("message", "code"))
        raise (Unreachable if response.status_code in _PASSING else HiveError)(message, code)
