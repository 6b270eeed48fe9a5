"""Prometheus metrics. Those of requests are this server's own; the rest are the same from any server."""

import logging
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from hive.database import database_answers
from hive.guards import Application, Message, Receive, Send
from hive.status import current_status

logger = logging.getLogger("hive.requests")

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")

registry = CollectorRegistry()
ProcessCollector(registry=registry)
_requests = Histogram("hive_request_seconds", "Until a reply begins.", ["method", "status"], registry=registry)


def measured(application: Application) -> Application:
    async def timed(scope: Message, receive: Receive, send: Send) -> None:
        began, method = time.perf_counter(), scope["method"] if scope["method"] in METHODS else "other"

        async def noting(message: Message) -> None:
            if status := message.get("status"):
                _requests.labels(method, status).observe(seconds := time.perf_counter() - began)
                facts = {"method": method, "path": scope["path"], "status": status, "seconds": round(seconds, 4)}
                logger.info("Answered a request", extra=facts)
            await send(message)

        await application(scope, receive, noting)

    return timed


class _SiteCollector:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        is_up = database_answers()
        yield GaugeMetricFamily("hive_database_up", "If not, the other gauges are missing.", is_up)
        if not is_up:
            return
        status = current_status()
        workers = [each.worker for each in status.workers]
        unconfined = sum(bool(worker.confinement_fault) for worker in workers)
        in_trouble = sum(bool(worker.trouble) for worker in workers)
        for name, meaning, value in (
            ("workers", "Live workers.", len(workers)),
            ("workers_unconfined", "Those that cannot confine Python.", unconfined),
            ("workers_in_trouble", "Those that have just put off a job.", in_trouble),
            ("rows_to_score", "Rows of active runs, once for each pass that they still need.", status.rows_to_score),
            ("data_folder_free_bytes", "On this server's disk.", status.free_bytes),
        ):
            yield GaugeMetricFamily(f"hive_{name}", meaning, value)
        jobs = GaugeMetricFamily("hive_jobs", "Jobs by queue.", labels=["queue", "state"])
        for queue in status.queues:
            jobs.add_metric([queue.name, "running"], queue.running)
            jobs.add_metric([queue.name, "waiting"], queue.waiting)
        runs = GaugeMetricFamily("hive_runs", "Runs by state.", labels=["state"])
        for state, count in status.runs.items():
            runs.add_metric([state], count)
        yield from (jobs, runs)


registry.register(_SiteCollector())
