"""A run's figures, and two runs' differences, in the SDK's shapes. They hold numbers and yes/nos only."""

from collections.abc import Callable
from functools import partial
from math import isnan
from typing import Any

import numpy as np

from analysis.intervals import Numbers
from analysis.measures import Measure
from analysis.pairing import ABSENT
from analysis.status import Status
from compat.base import Object
from compat.models import Experiment
from core.errors import Refusal
from core.text import listed, quoted
from experiments.comparing import Arm, Comparison
from experiments.generated_rows import rows_of_run
from experiments.models import Scorer
from experiments.run_rows import ScoredMetric
from hive_sdk.outcomes import Kind

Aggregate = Callable[[Numbers], Any]
AGGREGATES: dict[str, Aggregate] = {
    "average": np.mean,
    "min": np.min,
    "max": np.max,
    "median": np.median,
    "sum": np.sum,
    "count": len,
    **{f"p{percent}": partial(np.percentile, q=percent) for percent in (90, 95, 99)},
}
_TYPES = {Scorer.Source.PROGRAM: "CLIENT_SIDE", Scorer.Source.JUDGE: "LLM"}
_ROW = {"event_name": "session", "event_type": "session"}  # In Hive, every score is of a whole row.


def result_of(experiment: Experiment, aggregate_name: str) -> Object:
    """A row passes if its function gave an output, and no score of it is an error or outside what passes."""
    aggregate = _aggregate(aggregate_name)
    ids = np.array([datapoint or session for session, datapoint in experiment.rows])
    metrics = rows_of_run(experiment.run).metrics if experiment.run else []
    failing = {each: _failing(each.measure) for each in metrics}
    failed = np.logical_or.reduce([np.zeros(len(ids), bool), *failing.values()])
    values = {each: _values(each.measure) for each in metrics if _is_shown(each)}
    details = [
        {
            **_about(each),
            "aggregate": _figure(aggregate, each.measure.values),
            "values": [value for value in some if value is not None],
            "datapoints": {
                "passed": ids[~failing[each] & ~np.isnan(each.measure.values)].tolist(),
                "failed": ids[failing[each]].tolist(),
            },
        }
        for each, some in values.items()
    ]
    datapoints = [
        {
            "datapoint_id": str(ids[position]),
            "session_id": session_id,
            "passed": not failed[position],
            "metrics": [
                {"name": each.name, **_ROW, "value": some[position], "passed": not failing[each][position]}
                for each, some in values.items()
                if some[position] is not None
            ],
        }
        for position, (session_id, _) in enumerate(experiment.rows)
    ]
    return {
        "success": bool(len(ids)) and not failed.any(),
        "passed": ids[~failed].tolist(),
        "failed": ids[failed].tolist(),
        "metrics": {"aggregation_function": aggregate_name, "details": details},
        "datapoints": datapoints,
        "event_details": [_ROW],
    }


def compared(new: Experiment, old: Experiment) -> tuple[Comparison, list[tuple[int, int, int]]]:
    """With each case that both have: its place, and the positions of its new row and its old one."""
    if not (new.run and old.run):
        raise Refusal(f"The run {quoted((old if new.run else new).key)} has no rows yet.")
    comparison = Comparison(Arm(old.run), Arm(new.run))
    firsts = enumerate(zip(comparison.pairing.new.first.tolist(), comparison.pairing.base.first.tolist(), strict=True))
    return comparison, [(case, now, before) for case, (now, before) in firsts if ABSENT not in (now, before)]


def comparison_of(new: Experiment, old: Experiment, aggregate_name: str) -> Object:
    """Over the rows that pair. Beside the SDK's counts, each metric has Hive's interval and verdict."""
    aggregate, (comparison, pairs) = _aggregate(aggregate_name), compared(new, old)
    cases = np.array([case for case, _, _ in pairs], np.intp)
    ids, metrics = np.array([new.rows[now][1] or new.rows[now][0] for _, now, _ in pairs], object), []
    for result in comparison.results():
        if not _is_shown((metric := result.metric).scored[1]):
            continue
        both = ~np.isnan(gains := metric.changes[cases] * (metric.sign or 1))
        before, after = metric.base.values[cases][both], metric.new.values[cases][both]
        groups = {"improved": ids[gains > 0], "degraded": ids[gains < 0], "same": ids[gains == 0]}
        was, now = _figure(aggregate, before), _figure(aggregate, after)
        difference, found = None if was is None or now is None else now - was, result.found
        metrics.append(
            {
                **_about(metric.scored[1]),
                "old_aggregate": was,
                "new_aggregate": now,
                "difference": difference,
                "percentage_change": f"{100 * difference / abs(was):.2f}" if was and difference is not None else None,
                "found_count": len(after),
                **{name: some.tolist() for name, some in groups.items()},
                **{f"{name}_count": len(some) for name, some in groups.items()},
                "old_values": before.tolist(),
                "new_values": after.tolist(),
                **({"low": found.low, "high": found.high, "verdict": found.verdict.value} if found else {}),
            }
        )
    return {"commonDatapoints": ids.tolist(), "metrics": metrics, "event_details": [{**_ROW, "presence": "both"}]}


def _aggregate(name: str) -> Aggregate:
    if name not in AGGREGATES:
        raise Refusal(f"There is no aggregate function {quoted(name)}. Choose from: {listed(AGGREGATES)}.")
    return AGGREGATES[name]


def _is_shown(scored: ScoredMetric) -> bool:
    """A function's latency is Hive's addition, and would count as degraded whenever a machine is slow."""
    return scored.measure.kind is not Kind.LABEL and scored.metric.scorer.source != Scorer.Source.GENERATION


def _about(scored: ScoredMetric) -> Object:
    about = {
        "metric_name": scored.name,
        "metric_type": _TYPES.get(Scorer.Source(scored.metric.scorer.source), "PYTHON"),
        **_ROW,
    }
    ends = {
        name: end for name, end in zip(("min", "max"), scored.metric.passing or (), strict=False) if end is not None
    }
    return {**about, "passing_range": ends} if ends else about


def _failing(measure: Measure) -> Any:
    passed = measure.passed()
    return (measure.statuses == int(Status.ERROR)) | (passed is not None and passed.values == 0)


def _values(measure: Measure) -> list[Any]:
    return [
        None if isnan(each) else bool(each) if measure.kind is Kind.BOOLEAN else each
        for each in measure.values.tolist()
    ]


def _figure(aggregate: Aggregate, values: Numbers) -> float | None:
    scored = values[~np.isnan(values)]
    return float(aggregate(scored)) if len(scored) else None
