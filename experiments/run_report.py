"""A run as the API, `evaluate --json` and `show --json` give it."""

from typing import cast

from analysis.intervals import Estimate
from analysis.slices import Spot
from core.heartbeats import NO_WORKER
from experiments.metrics import NamedMetric, summaries
from experiments.models import Run
from experiments.progress import waiting_for
from experiments.spending import known_cost
from hive_sdk.replies import Mean, MetricReport, RunReport, RunStatus, Summary, WeakSpot


def metric_report(named: NamedMetric, summary: Summary) -> MetricReport:
    return {"kind": named.kind, "direction": named.direction, **summary}


def spot_report(spot: Spot) -> WeakSpot:
    def mean(found: Estimate) -> Mean:
        return {"mean": found.mean, "low": found.low, "high": found.high, "scored": found.count}

    return {
        "metric": spot.measure.name,
        "where": list(map(str, spot.conditions)),
        "rows": spot.rows,
        "inside": mean(spot.inside),
        "outside": mean(spot.outside),
    }


def run_report(run: Run) -> RunReport:
    version = run.version
    return {
        "run": run.id,
        "name": run.name,
        "dataset": str(version.dataset.name),
        "dataset_id": version.dataset_id,
        "version": version.number,
        "part": version.source if version.whole_id else None,
        "source": run.source,
        "output": None if run.generates else run.output or None,
        "prompt": run.prompt,
        "metadata": run.metadata,
        "is_baseline": run.is_baseline,
        "status": cast(RunStatus, run.status),
        "waiting_for": (wait := waiting_for(run)),
        "lacks_worker": wait == NO_WORKER,
        "error": run.error or None,
        "rows": version.rows,
        "trials": run.trials,
        "calls": run.calls,
        "cost": known_cost(run),
        "metrics": {named.name: metric_report(named, summary) for named, summary in summaries(run)},
    }
