"""Whether anyone but the person at this machine could reach Hive. Workers and commands ask too, so it is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

from django.conf import settings

from core.models import Listener


@contextmanager
def listening(address: str, port: int) -> Iterator[None]:
    """Record a server for as long as it runs. One that is killed counts until another starts on its port."""
    is_public = bool(settings.OTHER_HOSTS) or not ip_address(address).is_loopback
    listener, _ = Listener.objects.update_or_create(id=f"{settings.MACHINE_ID}:{port}", defaults={"public": is_public})
    try:
        yield
    finally:
        listener.delete()


def is_reachable_by_others() -> bool:
    return Listener.objects.filter(public=True).exists()
