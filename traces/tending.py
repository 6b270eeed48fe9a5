"""What a monitor needs every few seconds: its alerts checked, its headlines kept, and its leftovers cleared."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from analysis.fields import clusters_of
from analysis.summary import summarize
from datasets.open.blocks import GROUP
from datasets.open.snapshots import frozen_of
from experiments.frames import run_frame
from experiments.live.frames import keep_live_frame
from experiments.live.rosters import as_it_stands
from experiments.metrics import metric_headline, named_metrics
from traces.alerts import check_alerts
from traces.flow import awaits_backfill, lag_of
from traces.models import Monitor
from traces.windows import during

FRAMED_EVERY = timedelta(seconds=20)
MOST_HEADLINES = 8


def tend(run_id: int) -> None:
    now, itself = timezone.now(), Monitor.objects.filter(run=run_id)
    if not (monitor := itself.with_progress().first()):
        return
    run = as_it_stands(monitor.run)
    itself.update(checked_at=now, checked_revision=run.revision)
    lag = lag_of(monitor)
    check_alerts(monitor)
    rows = np.flatnonzero(during(run.version, now - timedelta(days=1)))
    traces = clusters_of(frozen_of(run.version).column(GROUP)[rows])
    headlines = [
        metric_headline(named, summarize(named.measure(run_frame(run)).on(rows), traces), len(rows))
        for named in [each for each in named_metrics(run) if not each.metric.scorer.is_retired][:MOST_HEADLINES]
    ]
    itself.update(headlines=[each | {"awaits_backfill": awaits_backfill(each["pending"], lag)} for each in headlines])
    if now - monitor.framed_at > FRAMED_EVERY and monitor.framed_revision != run.revision:
        keep_live_frame(run)
        itself.update(framed_at=now, framed_revision=run.revision)
        run.arrivals.filter(stop__lte=monitor.first_waiting).delete()
