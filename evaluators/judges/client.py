"""Calls to one model, from many threads: waiting when told to, retrying, and adjusting to what the server takes.

Nothing here touches the database, and nothing is read from the environment but proxy and certificate settings.
"""

import json
import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from django.conf import settings
from requests.adapters import HTTPAdapter

from core import lease
from core.encryption import decrypt
from core.errors import Refusal
from core.text import shorten, storable
from evaluators.judges import protocols
from evaluators.judges.tasks import Question, Task
from evaluators.models import Provider

CONNECT_SECONDS = 10
ATTEMPTS = 5
UNANSWERED_ATTEMPTS = 3  # Fewer, as each may have been paid for.
OUTAGE_CALLS = 8  # Given up on with no reply between them, before the run pauses.
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
RATE_LIMITED_SECONDS = 180  # Of nothing but 429s, before the run pauses.
LARGEST_REPLY = 4 * 2**20
_SPENT = ("insufficient_quota", "credit balance", "billing_hard_limit", "billing_not_active")
_BAD_KEY = ("api key not valid", "valid api key", "invalid api key", "incorrect api key")


class ProviderUnusable(Refusal):
    """No call can succeed until someone acts, so a run pauses rather than failing row after row."""


class CallFailed(Refusal):
    """This one call failed."""


class Abandoned(Exception):
    """The client was stopped before this call was made."""


class Connection:
    def __init__(self, provider: Provider) -> None:
        self.provider, self.label = provider, f"The provider “{provider.name}”"
        key = decrypt(provider.encrypted_key)
        if key is None:
            raise ProviderUnusable(f"{self.label} has a key that was stored under another secret key. Enter it again.")
        self.key, self.session = key, requests.Session()
        self.session.mount(provider.address, HTTPAdapter(pool_maxsize=provider.concurrency))
        self.session.headers.update({**protocols.headers(provider, key), "Content-Type": "application/json"})
        # Read once, and then no more: left on, requests would also send a password from ~/.netrc.
        self.network = self.session.merge_environment_settings(provider.address, {}, True, None, None)
        self.session.trust_env = False

    def send(self, url: str, body: dict[str, Any] | None = None) -> tuple[int, Mapping[str, str], Any]:
        """The status, the headers, and the body as JSON or else as text. A redirect never takes the key along."""
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        deadline = time.monotonic() + settings.MODEL_TIMEOUT
        with self.session.request(
            method,
            url,
            data=data,
            timeout=(CONNECT_SECONDS, settings.MODEL_TIMEOUT),
            allow_redirects=False,
            **self.network,
        ) as response:
            content = bytearray()
            for chunk in response.iter_content(2**16):
                content += chunk
                if time.monotonic() > deadline:  # Some send blanks for as long as they hang.
                    raise requests.ReadTimeout
                if len(content) > LARGEST_REPLY:
                    raise CallFailed(f"{self.label} sent a reply of more than {LARGEST_REPLY >> 20} MB.")
        with suppress(ValueError, RecursionError):
            return response.status_code, response.headers, json.loads(content)
        return response.status_code, response.headers, content.decode(errors="replace")

    def complaint(self, status: int, body: Any) -> str:
        """What the server said, without the key, which some repeat."""
        for key in (0, "error", "message"):
            with suppress(LookupError, TypeError):
                body = body if isinstance(body, str) else body[key]
        text = " ".join(str(body).split())
        text = text.replace(self.key, "[key]") if self.key else text
        return f"{status}: {shorten(storable(text), 300)}".rstrip(" .:")

    def unreachable(self, error: requests.RequestException) -> str:
        causes = {
            requests.exceptions.SSLError: "its certificate is not trusted",
            requests.Timeout: "it did not answer in time",
        }
        cause = next((text for kind, text in causes.items() if isinstance(error, kind)), "the connection failed")
        return f"{self.label} cannot be reached at {self.provider.address}: {cause}."


class ModelClient(Connection):
    def __init__(self, provider: Provider, task: Task) -> None:
        super().__init__(provider)
        self.task = task
        self.adjustments = frozenset(provider.adjustments.get(task.model_name, ()))
        self.stopped = threading.Event()
        self.not_before = 0.0  # One thread's 429 makes them all wait.
        self.answered_at, self.failed_in_a_row = time.monotonic(), 0

    def ask(self, question: Question) -> protocols.Answer:
        try:
            return self._ask(question)
        except ProviderUnusable:
            self.stopped.set()
            raise

    def _ask(self, question: Question) -> protocols.Answer:
        failures, unanswered, limited, delay, tried = 0, 0, 0, 0.0, frozenset[str]()
        while True:
            self._wait(delay)
            adjustments = self.adjustments | tried
            body = protocols.request_body(self.provider, self.task, question, adjustments)
            delay = FIRST_BACKOFF_SECONDS * 2 ** min(failures + limited, 6) * random.uniform(0.75, 1.25)
            try:
                began = time.monotonic()
                status, headers, reply = self.send(protocols.url(self.provider), body)
            except requests.RequestException as error:
                failures += 1
                if isinstance(error, requests.ReadTimeout):
                    unanswered += 1
                    self._note_silence(unanswered)
                if failures >= ATTEMPTS:
                    raise ProviderUnusable(self.unreachable(error)) from None
                continue
            if status == 200:
                return self._answer(reply, tried, time.monotonic() - began)
            complaint = self.complaint(status, reply)
            self._check_usable(status, str(reply).lower(), complaint)
            if status == 429:
                limited += 1
                self._hold_back(_retry_after(headers) or delay, complaint)
                delay = 0
            elif status in (400, 422) and (
                change := protocols.next_adjustment(self.provider, self.task, complaint, adjustments)
            ):
                tried, delay = tried | {change}, 0
            elif (status >= 500 or status == 408) and (failures := failures + 1) < ATTEMPTS:
                delay = min(_retry_after(headers) or delay, LONGEST_WAIT_SECONDS)
            else:
                self.failed_in_a_row += status >= 500
                if self.failed_in_a_row >= OUTAGE_CALLS:
                    raise ProviderUnusable(f"{self.label} seems to be down ({complaint}).")
                raise CallFailed(f"{self.label} answered {complaint}.")

    def _note_silence(self, times: int) -> None:
        """One row may be too much for a model. Many, with no answer between them, are the provider's fault."""
        self.failed_in_a_row += times == 1
        if times >= UNANSWERED_ATTEMPTS:
            cause = f"{self.label} did not answer within {settings.MODEL_TIMEOUT:g} seconds, {times} times."
            raise (ProviderUnusable if self.failed_in_a_row >= OUTAGE_CALLS else CallFailed)(cause) from None

    def _answer(self, reply: Any, tried: frozenset[str], seconds: float) -> protocols.Answer:
        try:
            answer = protocols.read_answer(self.provider, reply, seconds)
        except LookupError, TypeError, AttributeError:
            raise CallFailed(
                f"{self.label} sent something that is no model's reply ({self.complaint(200, reply)})."
            ) from None
        self.answered_at, self.failed_in_a_row = time.monotonic(), 0
        self.adjustments |= tried  # Remembered only now that they have proved to help.
        return answer

    def _check_usable(self, status: int, reply: str, complaint: str) -> None:
        if status in (401, 403) or any(words in reply for words in _BAD_KEY):
            raise ProviderUnusable(f"{self.label} refused its key ({complaint}).")
        if status == 402 or any(words in reply for words in _SPENT):
            raise ProviderUnusable(f"{self.label} says that its quota is spent ({complaint}).")
        if status in (404, 405) or 300 <= status < 400:
            raise ProviderUnusable(f"{self.label} has no model “{self.task.model_name}” at its address ({complaint}).")

    def _hold_back(self, seconds: float, complaint: str) -> None:
        if seconds > LONGEST_WAIT_SECONDS:
            raise ProviderUnusable(
                f"{self.label} asks for a wait of {seconds / 60:,.0f} minutes, so its quota may be spent ({complaint})."
            )
        if time.monotonic() - self.answered_at > RATE_LIMITED_SECONDS:
            raise ProviderUnusable(f"{self.label} keeps refusing calls for their rate ({complaint}).")
        self.not_before = max(self.not_before, time.monotonic() + seconds)

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := max(until, self.not_before) - time.monotonic()) > 0 and not self.stopped.wait(left):
            pass
        lease.wait_until_held(self.stopped)
        if self.stopped.is_set():
            raise Abandoned


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The header holds either those or a date."""
    text = headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(text) if float(text) > 0 else None
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return None
