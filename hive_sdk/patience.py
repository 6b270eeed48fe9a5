"""How long a program waits for a Hive that cannot do its part."""

import time

from hive_sdk.errors import Unreachable
from hive_sdk.replies import RunReport, UploadReport

PATIENCE_SECONDS = 30.0


class WorkerWatch:
    """Ends a wait for work that no worker is there to do. One that is only restarting is back in time."""

    def __init__(self, work: str, patience: float) -> None:
        self.work, self.patience, self.seen_at = work, patience, time.monotonic()

    def check(self, report: RunReport | UploadReport) -> None:
        if not report["lacks_worker"]:
            self.seen_at = time.monotonic()
        elif time.monotonic() - self.seen_at > self.patience:
            raise Unreachable(f"{self.work} stays queued in Hive. {report['waiting_for']}")
