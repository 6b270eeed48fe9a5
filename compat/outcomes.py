"""What one session of an experiment says of its row: the inputs, the output and the scores."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from compat.base import Object
from datasets.open.writing import Row
from hive_sdk.events import SESSION, as_event
from hive_sdk.outcomes import as_json
from hive_sdk.rows import by_column
from traces.spans import OUTPUT

EXPLANATION = "_explanation"
NOT_FINITE = ("nan", "inf", "-inf")
NO_OUTPUT = "The honeyhive SDK sent no output. The function may have failed."


@dataclass
class Outcome:
    trace_id: str
    session_id: str
    datapoint_id: str
    inputs: Object
    ground_truth: Object
    output: Any
    error: str | None
    latency_ms: float | None
    scores: Object  # As `SentResult` has them.


def outcome_of(spans: list[Row]) -> Outcome:
    """In release 1.x the function has a span, which alone has the scores, and the output if that is no dict."""
    session = next((span for span in spans if span.metadata["span_id"] == SESSION), None)
    top = [span for span in spans if span.metadata.get("parent_id") == SESSION and "datapoint_id" in span.metadata]
    call = next((span for span in top if _datapoint_in(span)), None)
    datapoint, known = (_datapoint_in(call) if call else {}), [*filter(None, [session, call]), *spans]
    output = _sent_output(session) if session and session.outputs else call and call.outputs.get(OUTPUT)
    scores = _scores([[*filter(None, [session, call])], [span for span in spans if span not in (session, call)]])
    # An empty list or object leaves no output either, but the evaluators have then had their say.
    unexplained = None if any(score is not None for score in scores.values()) else NO_OUTPUT
    raised = next(filter(None, (span.metadata.get("error") for span in (known if unexplained else top))), None)
    error = (raised or unexplained) if output is None else None
    flat = {name: value for name, value in datapoint.items() if name != "ground_truth"}
    return Outcome(
        trace_id=spans[0].metadata["trace_id"],
        session_id=spans[0].metadata.get("session_id") or spans[0].metadata["trace_id"],
        datapoint_id=next(
            (str(span.metadata["datapoint_id"]) for span in known if "datapoint_id" in span.metadata), ""
        ),
        inputs=(session and session.inputs) or by_column(datapoint.get("inputs", flat), "inputs"),
        ground_truth=(session and session.ground_truth) or by_column(datapoint.get("ground_truth"), "ground_truth"),
        output=output,
        error=error,
        latency_ms=call.metadata.get("duration_ms") if call else None,
        scores=scores,
    )


def _datapoint_in(span: Row) -> Object:
    """The function's argument, under whatever name it has."""
    return next((value for value in span.inputs.values() if isinstance(value, dict)), {})


def _sent_output(session: Row) -> Any:
    """Release 0.2 wraps what is no dict as {"output": …}."""
    outputs = dict(as_event({}, session.outputs[OUTPUT], {}, session.metadata)["outputs"])
    return outputs["output"] if list(outputs) == ["output"] else outputs


def _scores(levels: list[list[Row]]) -> Object:
    """The row's own come first. Numbers that several inner spans give under one name count as their mean."""
    found: Object = {}
    for spans in levels:
        values = defaultdict(list)
        for span in spans:
            for name, value in _flat(span.metadata.get("metrics", {})).items():
                values[name].append(float(value) if value in NOT_FINITE else value)
        for name, some in values.items():
            are_numbers = len(some) > 1 and all(type(each) in (int, float) for each in some)
            found.setdefault(name, fmean(some) if are_numbers else some[-1])
    for name in [name for name in found if name.endswith(EXPLANATION) and name.removesuffix(EXPLANATION) in found]:
        if not isinstance(score := found[own := name.removesuffix(EXPLANATION)], dict):
            found[own] = {"score": score, "explanation": found.pop(name)}
    return {name: as_json(value) for name, value in found.items()}


def _flat(metrics: Object) -> Object:
    """As release 1.x names them, so that runs from both generations share their metrics."""
    flat: Object = {}
    for name, value in metrics.items():
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        parts = value if isinstance(value, dict) else {"score": value}
        flat |= {name if key == "score" else f"{name}_{key}": each for key, each in parts.items()}
    return flat
