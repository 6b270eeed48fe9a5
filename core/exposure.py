"""Whether anyone but the person at this machine could reach Hive. Workers and commands ask too, so it is stored."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

from django.conf import settings
from django.db import OperationalError

from core.models import Listener


@contextmanager
def listening(address: str, port: int, url: str = "") -> Iterator[None]:
    """Record a server for as long as it runs. One that is killed counts until another starts on its port."""
    is_public = bool(settings.OTHER_HOSTS) or not ip_address(address).is_loopback
    listener, _ = Listener.objects.update_or_create(
        id=f"{settings.MACHINE_ID}:{port}", defaults={"public": is_public, "address": url}
    )
    try:
        yield
    finally:
        with suppress(OperationalError):
            listener.delete()


def is_reachable_by_others() -> bool:
    return Listener.objects.filter(public=True).exists()


def own_address() -> str:
    """For a link that is made outside any request."""
    running = Listener.objects.order_by("-public").values_list("address", flat=True)
    return str(settings.PUBLIC_URL or running.first() or "http://127.0.0.1:8000")
