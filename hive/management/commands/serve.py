import gc
import socket
import threading
from argparse import ArgumentParser
from contextlib import suppress
from importlib import import_module
from typing import Any

import uvicorn
from django.conf import settings
from django.db import connection
from django.urls import reverse

from core import offloading
from core.commands import HiveCommand
from core.errors import Refusal
from core.exposure import listening
from core.pool import default_size, worker_pool
from core.secret_key import lock_key_again
from hive.database import pool_connections
from projects.invitations import invite_first_account

EVERY_ADDRESS = ("0.0.0.0", "::")


class Command(HiveCommand):
    help = "Start the web server and its workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=default_size(), help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        listener = _listen(host, port)
        if host in EVERY_ADDRESS:
            settings.ALLOWED_HOSTS += [host, socket.gethostname()]
            name = "localhost"
        else:
            name = f"[{host}]" if ":" in host else host
            settings.ALLOWED_HOSTS.append(name)
        bound, port = listener.getsockname()[:2]
        address = f"http://{name}:{port}"
        public = settings.PUBLIC_URL or address

        with (
            listener,
            listening(bound, port, public),
            worker_pool(workers),
            suppress(KeyboardInterrupt),
        ):
            config = uvicorn.Config(
                "hive.asgi:application",
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                ws_max_size=2**12,
                timeout_graceful_shutdown=3,
            )
            config.load()
            offloading.enabled.set()
            threading.Thread(target=_warm_up, daemon=True).start()
            store = "PostgreSQL" if connection.vendor == "postgresql" else settings.DATA_DIR
            self.announce(f"Hive is running at {address}/ with its data in {store}")
            if settings.PUBLIC_URL:
                self.announce(f"Its pages work only at {public}/")
            if token := invite_first_account():
                self.announce(f"Create the first account at {public}{reverse('join', args=[token])}")
            lock_key_again()
            pool_connections()
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Binding first turns a port in use into one clear message, before anything has started."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).split(" (while")[0]
        raise Refusal(f"Cannot listen on {host}:{port}: {reason}. Choose another with --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up() -> None:
    """Load what the first chart needs while the user is still signing in."""
    import_module("plotly.graph_objects").Bar(x=[0], y=[0])
    gc.freeze()
