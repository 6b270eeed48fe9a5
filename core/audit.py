"""The record of who changed what. A request or a command says who is acting, and actions say what they did."""

import getpass
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from core.models import AuditEntry
from core.text import storable


class Place(Protocol):
    """A project."""

    id: int
    name: str


class Actor(NamedTuple):
    name: str
    project: Place | None = None  # The one that they are acting in.


# Asked only when something is recorded, by when a request's person or key is known.
_who: ContextVar[Callable[[], Actor]] = ContextVar("who", default=lambda: Actor("Hive"))


@contextmanager
def acting_as(who: Callable[[], Actor]) -> Iterator[None]:
    token = _who.set(who)
    try:
        yield
    finally:
        _who.reset(token)


def at_the_command_line() -> Actor:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return Actor(f"The command line ({getpass.getuser()} on {socket.gethostname()})")
    return Actor(f"The command line (on {socket.gethostname()})")


def record(action: str, project: Place | None = None, *, actor: str = "") -> None:
    """Call it in the transaction that makes the change. Never give it a secret."""
    acting = _who.get()()
    project = project or acting.project
    AuditEntry.objects.create(
        actor=storable(actor or acting.name),
        project_id=project.id if project else None,
        project_name=project.name if project else "",
        action=storable(action),
    )
