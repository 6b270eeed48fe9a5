import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hive.settings")
pages = get_asgi_application()

# These need the apps that the line above loads. `hive.urls` also loads every view while there is only one thread:
# left to the first requests, two could enter one package by different modules, and deadlock.
from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from hive.guards import at_public_address, bounded_bodies, same_origin_only  # noqa: E402
from hive.metrics import measured  # noqa: E402
from hive.urls import socket_patterns  # noqa: E402

application = at_public_address(
    ProtocolTypeRouter(
        {
            "http": measured(bounded_bodies(pages)),
            "websocket": same_origin_only(AuthMiddlewareStack(URLRouter(socket_patterns))),
        }
    )
)
