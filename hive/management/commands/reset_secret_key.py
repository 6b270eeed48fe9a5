from typing import Any

from core import audit
from core.commands import HiveCommand
from core.errors import Refusal
from core.heartbeats import live_workers
from core.schema import migrate
from core.secret_key import impose_key


class Command(HiveCommand):
    help = "Make this machine's secret key the database's, when the old one is lost."

    def prepare(self) -> None:
        migrate()

    def handle(self, *args: Any, **options: Any) -> None:
        if live_workers().exists():
            raise Refusal("Hive is running with the old key. Stop it on every machine first.")
        impose_key()
        audit.record("Reset the secret key")
        self.say("Everyone signs in again. Enter providers' keys, connections and webhooks again, too.")
