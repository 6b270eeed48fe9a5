"""Storing the SDK's spans, and noting which experiments they are about."""

from functools import partial

from django.utils import timezone

from compat.models import Experiment, Session
from core.text import storable
from datasets.open.writing import Row
from hive_sdk.events import SESSION
from projects.models import Project
from traces.spans import OUTPUT, span_key
from traces.storing import amend, store


def keep_spans(project: Project, rows: list[Row]) -> None:
    """Each call of a decorated evaluator makes a span that holds no score, often in another row's session."""
    rows = [row for row in rows if not (row.metadata["name"] == "Evaluation" and "func" in row.metadata)]
    store(project, rows)
    for row in rows:
        is_call = row.metadata.get("parent_id") == SESSION and "datapoint_id" in row.metadata
        if is_call and row.outputs and not isinstance(row.outputs[OUTPUT], dict):
            amend(project, [span_key(row.metadata["trace_id"], SESSION)], partial(_give_output, row))
    note_sessions(project, rows)


def _give_output(call: Row, session: Row) -> None:
    """Release 1.x tells a session its function's output only if that is a dict."""
    if not session.outputs:
        session.outputs, session.metadata["output_field"] = call.outputs, "output"


def note_sessions(project: Project, rows: list[Row]) -> None:
    experiments = Experiment.objects.filter(project=project)
    named = {
        (storable(str(row.metadata["run_id"])), row.metadata["trace_id"]) for row in rows if "run_id" in row.metadata
    }
    ids = dict(experiments.filter(key__in={key for key, _ in named}).values_list("key", "id"))
    sessions = [Session(experiment_id=ids[key], trace_id=trace_id) for key, trace_id in named if key in ids]
    Session.objects.bulk_create(sessions, ignore_conflicts=True)
    touched = Session.objects.filter(
        trace_id__in={row.metadata["trace_id"] for row in rows}, experiment__project=project
    )
    if changed := set(touched.values_list("experiment_id", flat=True)):
        experiments.filter(id__in=changed).update(is_stale=True, heard_at=timezone.now())
