"""Each metric from run to run, from the figures that finished runs keep."""

import json
from collections import defaultdict
from typing import Any

from analysis.breakdowns import means_figure
from experiments.matching import definition, shared_name
from experiments.metrics import summaries
from experiments.models import Run
from hive_sdk.outcomes import Kind
from hive_sdk.replies import Summary

MOST_RUNS = 40
MOST_CHARTS = 12

Point = tuple[Run, Summary, object]  # With what defines its evaluator.


def trends(runs: list[Run], baseline: Run | None) -> list[dict[str, Any]]:
    """`runs` are oldest first. A line joins only the runs of one dataset that were scored by the same evaluator."""
    points: dict[tuple[str, Kind | None], list[Point]] = defaultdict(list)
    for run in runs:
        for named, summary in summaries(run):
            if summary["mean"] is not None:
                points[shared_name(run, named), named.kind].append((run, summary, definition(named)))
    charted = sorted((each for each in points.items() if len(each[1]) > 1), key=lambda each: -len(each[1]))
    marks = (
        {shared_name(baseline, named): summary["mean"] for named, summary in summaries(baseline)} if baseline else {}
    )
    return [
        {"name": name, "runs": len(some), "figure": json.dumps(_figure(some, kind, marks.get(name)))}
        for (name, kind), some in charted[:MOST_CHARTS]
    ]


def _figure(points: list[Point], kind: Kind | None, baseline: float | None) -> dict[str, Any]:
    by_dataset: dict[object, list[int]] = defaultdict(list)
    for place, (run, _, evaluator) in enumerate(points):
        by_dataset[run.version.dataset_id, evaluator].append(place)
    traces, layout = [], {}
    for places in by_dataset.values():
        runs, figures, _ = zip(*(points[place] for place in places), strict=True)
        line = means_figure([*places], list(figures), [run.name for run in runs], kind)
        traces.append({**line["data"][0], "customdata": [run.get_absolute_url() for run in runs]})
        layout = line["layout"]
    layout |= {"xaxis": {"visible": False, "range": [-0.5, len(points) - 0.5]}, "meta": {"links": True}}
    if baseline is not None:
        mark = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": baseline, "y1": baseline}
        layout["shapes"] = [mark]
    return {"data": traces, "layout": layout}
