"""The one module that knows DBOS, which hands each job to a single worker and recovers it from a dead one."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from dbos import DBOS, SetEnqueueOptions, WorkflowStatus
from dbos import error as refusals
from django.db import connection
from sqlalchemy import URL

from core import lease
from core.jobs import JOB_TYPES, JobType, Queue, load_job_code, perform, stopping
from core.outages import log_setback, outage

POLL_SECONDS = 5.0  # Seldom, as `dispatch` wakes a queue that has work.
RETRY_SECONDS = 2.0
STRANDED_SECONDS = 5.0
TROUBLE_SHOWN_SECONDS = 30.0
MOST_CRASHES = 10
ACTIVE = ("ENQUEUED", "PENDING")

# Set when a job ends here, so that its successor is queued without waiting for a poll.
job_ended = threading.Event()
running: set[tuple[str, int]] = set()
_next_looks: dict[str, float] = {}
_idle_claims: dict[str, float] = {}
_trouble = ("", 0.0)


@DBOS.workflow(name="job", max_recovery_attempts=MOST_CRASHES)
def _job(name: str, subject: int) -> None:
    global _trouble
    running.add((name, subject))
    try:
        lease.wait_until_held(stopping)
        load_job_code()
        perform(JOB_TYPES[name], subject)
    except Exception as error:
        log_setback(f"Job {name} {subject} will be tried again", error)
        _trouble = outage(error) or "A job failed unexpectedly. The worker's log has the cause.", time.monotonic()
        stopping.wait(RETRY_SECONDS)
    finally:
        connection.close()
        running.discard((name, subject))
        job_ended.set()


def recent_trouble() -> str:
    cause, at = _trouble
    return cause if time.monotonic() - at < TROUBLE_SHOWN_SECONDS else ""


def launch(worker_id: str) -> None:
    """Start taking jobs."""
    name = connection.settings_dict["OPTIONS"].get("application_name")
    DBOS(
        config={
            "name": "hive",
            "system_database_url": _system_database_url(),
            "sys_db_pool_size": 4,
            "db_engine_kwargs": {"connect_args": {"application_name": name} if name else {}},
            "executor_id": worker_id,
            # DBOS recovers only its own version's work. A job is a name and an id, which any version can run.
            "application_version": "1",
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    for queue in Queue:
        DBOS.register_queue(queue.value, worker_concurrency=queue.jobs_at_once, polling_interval_sec=POLL_SECONDS)


def dispatch() -> bool:
    """Queue the wanted jobs that are not queued or running, and forget those that have ended. True if any remain."""
    known = DBOS.list_workflows(load_output=False)
    ended = [workflow for workflow in known if workflow.status not in ACTIVE]
    for workflow in ended:
        if workflow.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED" and workflow.input:
            name, subject = workflow.input["args"]
            if fail := JOB_TYPES[name].fail:
                load_job_code()
                fail(subject, f"Workers died {MOST_CRASHES} times on this, perhaps for lack of memory.")
    ended += _stranded(known)
    active = {workflow.deduplication_id for workflow in known if workflow.status in ACTIVE}
    waiting = {str(workflow.queue_name) for workflow in known if workflow.status == "ENQUEUED"}
    for job_type, subject in _wanted():
        key = f"{job_type.name}:{subject}"
        if key not in active:
            active.add(key)
            waiting.add(job_type.queue.value)
            with suppress(refusals.DBOSQueueDeduplicatedError), SetEnqueueOptions(deduplication_id=key):
                DBOS.enqueue_workflow(job_type.queue.value, _job, job_type.name, subject)
    for name in waiting:
        DBOS.wake_queue(name)
    if ended:
        DBOS.delete_workflows([workflow.workflow_id for workflow in ended])
    return bool(active)


def _stranded(known: list[WorkflowStatus]) -> list[WorkflowStatus]:
    """Those that this worker holds and is not doing, as when a full disk kept the engine from recording their end."""
    global _idle_claims
    now, doing = time.monotonic(), {f"{name}:{subject}" for name, subject in list(running)}
    mine = (each for each in known if each.status == "PENDING" and each.executor_id == DBOS.executor_id)
    idle = [each for each in mine if each.deduplication_id not in doing]
    _idle_claims = {each.workflow_id: _idle_claims.get(each.workflow_id, now) for each in idle}
    return [each for each in idle if now - _idle_claims[each.workflow_id] > STRANDED_SECONDS]


def _wanted() -> Iterator[tuple[JobType, int]]:
    for name, job_type in JOB_TYPES.items():
        if time.monotonic() >= _next_looks.get(name, 0):
            subjects = list(job_type.wanted())
            _next_looks[name] = 0 if subjects else time.monotonic() + job_type.patience
            yield from ((job_type, subject) for subject in subjects)


def job_holders() -> set[str]:
    """The ids of the workers that have claimed a job."""
    claimed = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    return {workflow.executor_id for workflow in claimed if workflow.executor_id}


def adopt(worker_ids: Collection[str]) -> None:
    """Put these workers' jobs back on their queues."""
    if worker_ids:
        DBOS.recover_workflows(list(worker_ids))


def _system_database_url() -> str:
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        # A file of its own keeps the engine's bookkeeping from queueing behind Hive's write lock.
        url = URL.create("sqlite", database=f"{database['NAME']}-jobs")
    else:
        url = URL.create(
            "postgresql",
            username=database["USER"] or None,
            password=database["PASSWORD"] or None,
            database=database["NAME"],
            query={
                key: str(value)
                for key, value in {
                    "host": database["HOST"],
                    "port": database["PORT"],
                    **database["OPTIONS"],
                }.items()
                if value
            },
        )
    return url.render_as_string(hide_password=False)
