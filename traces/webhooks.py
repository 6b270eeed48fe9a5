"""Sending an alert's notices, signed as the Standard Webhooks specification says, in a form that Slack takes."""

import hmac
import secrets
import time
from base64 import b64decode, b64encode
from datetime import timedelta
from html import escape
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec
import requests
from django.db import transaction
from django.utils import timezone

from core import audit
from core.encryption import decrypt, encrypt
from core.errors import Refusal
from core.text import clean_name, quoted
from traces.models import Notice, Webhook

SECRET_PREFIX = "whsec_"
TIMEOUT_SECONDS = 10
# Between attempts, which go on for about a day.
WAITS = [timedelta(seconds=each) for each in (2, 10, 60, 300, 1800, 7200, 21_600, 57_600)]


class NotDelivered(Refusal):
    """Its message never quotes the address."""


@transaction.atomic
def create_webhook(name: str, address: str, own_address: str) -> str:
    """The secret that signs its messages, which is not shown again."""
    name, address = clean_name(name), address.strip()
    try:
        parts = urlsplit(requests.Request("POST", address).prepare().url or "")
    except requests.RequestException, ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or not address.isprintable():
        raise Refusal("The address begins with https:// or http://, as a Slack incoming webhook's does.")
    if Webhook.objects.filter(name=name).exists():
        raise Refusal(f"There is already a webhook named {quoted(name)}.")
    secret = SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    hidden = {"encrypted_address": encrypt(address), "encrypted_secret": encrypt(secret)}
    Webhook.objects.create(name=name, host=parts.hostname, own_address=own_address, **hidden)
    audit.record(f"Added the webhook {quoted(name)}, to {parts.hostname}")
    return secret


def send_test(webhook: Webhook) -> None:
    _send(webhook, uuid4().hex, {"text": "This is a test from Hive. Alerts will arrive here.", "type": "test"})


def deliver(notice_id: int) -> None:
    waiting = Notice.objects.filter(id=notice_id, due_at__lte=timezone.now())
    if not (notice := waiting.select_related("webhook", "alert__monitor__run__project").first()):
        return
    attempts, due_at = notice.attempts + 1, None
    try:
        if not (webhook := notice.webhook):
            waiting.update(due_at=None, delivery="Not sent: its webhook was deleted.")
            return
        _send(webhook, notice.uid.hex, _message(notice, webhook))
        delivery = f"Sent to {webhook.name}."
    except NotDelivered as error:
        due_at = timezone.now() + WAITS[notice.attempts] if attempts <= len(WAITS) else None
        delivery = f"{error} {'It will be tried again.' if due_at else f'Hive gave up after {attempts} attempts.'}"
    waiting.update(attempts=attempts, due_at=due_at, delivery=delivery)


def _message(notice: Notice, webhook: Webhook) -> dict[str, Any]:
    alert, run = notice.alert, notice.alert.monitor.run
    state, link = "firing" if notice.is_firing else "resolved", webhook.own_address + run.get_absolute_url()
    # Slack reads <…> as a link or a mention, and with `mrkdwn` off, nothing else as markup.
    words = escape(f"{state.capitalize()}: {run.name} in {run.project.name}. {notice.text}", quote=False)
    settings = {name: getattr(alert, name) for name in ("id", "metric", "statistic", "rule")}
    about = {"project": run.project.slug, "monitor": run.name, "url": link, **settings, **notice.figures}
    return {"text": f"{words} {link}", "mrkdwn": False, "type": f"alert.{state}", "timestamp": notice.at, "data": about}


def _send(webhook: Webhook, message_id: str, message: dict[str, Any]) -> None:
    address, secret = decrypt(webhook.encrypted_address), decrypt(webhook.encrypted_secret)
    if not (address and secret):
        raise NotDelivered(f"{webhook.name} was stored under another secret key. Add it again.")
    body, moment = msgspec.json.encode(message), str(int(time.time()))
    signed = hmac.digest(
        b64decode(secret.removeprefix(SECRET_PREFIX)), f"{message_id}.{moment}.".encode() + body, "sha256"
    )
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": moment,
        "webhook-signature": f"v1,{b64encode(signed).decode()}",
    }
    try:
        options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS, "allow_redirects": False, "stream": True}
        with requests.post(address, body, headers={**headers, "Content-Type": "application/json"}, **options) as reply:
            status = reply.status_code
    except (requests.RequestException, ValueError) as error:
        raise NotDelivered(f"{webhook.name} could not be reached ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise NotDelivered(f"{webhook.name} answered with status {status}.")
