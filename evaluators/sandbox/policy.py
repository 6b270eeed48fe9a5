"""Whether users' Python may run on this machine."""

import socket
import sys
import tempfile
from functools import cache

from django.conf import settings

from core.errors import Refusal
from core.exposure import is_reachable_by_others
from evaluators.library import templates
from evaluators.models import EvaluatorVersion
from evaluators.sandbox.session import Session
from hive_sdk import Datapoint
from hive_sdk.outcomes import OWN
from projects.models import User

_SELF_TEST = """
import socket

def reaches(inputs):
    attempts = {
        "read Hive's data folder": lambda: open(inputs["file"]).close(),
        "use the network": lambda: socket.create_connection(("127.0.0.1", inputs["port"]), 2).close(),
    }
    for what, attempt in attempts.items():
        try:
            attempt()
        except PermissionError:
            continue
        return what
    return "nothing"
"""


@cache
def confinement_fault() -> str | None:
    """Why evaluators cannot be confined here, found by having one try a file and a listener of Hive's own."""
    if sys.platform != "linux":
        return "confinement needs Linux"
    with (
        tempfile.NamedTemporaryFile(dir=settings.DATA_DIR) as canary,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        row = Datapoint({"file": canary.name, "port": listener.getsockname()[1]})
        try:
            with Session(_SELF_TEST, confined=True) as session:
                ((_, reached, _),) = session.score("reaches", [(0, row)]).outcomes[OWN]
        except Refusal as error:
            return str(error).rstrip(".")
    return None if reached == "nothing" else f"a trial evaluator could still {reached}"


def open_session(source: str, version_id: int | None = None) -> Session:
    """The one way to run users' Python. The network is open only to the very code that the site admin allowed."""
    fault = confinement_fault()
    if fault and not _is_template(source) and (User.objects.count() > 1 or is_reachable_by_others()):
        raise Refusal(
            f"Python evaluators cannot be confined on this machine: {fault}. Unconfined, they run only while Hive "
            "has one account and listens on loopback alone. Built-ins, unedited templates and LLM judges still work."
        )
    allowed = EvaluatorVersion.objects.filter(id=version_id or 0, network_allowed=True).values_list("text", flat=True)
    return Session(source, confined=not fault, network=bool(version_id) and source in allowed)


def _is_template(source: str) -> bool:
    return any(source.strip() == template.text.strip() for template in templates().values())
