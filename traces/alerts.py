"""Alerts: making them, and checking them against a monitor's recent scores."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain
from math import isfinite

import numpy as np
from django.db import transaction
from django.utils import timezone
from django.utils.text import capfirst

from analysis import wording
from analysis.differences import unpaired_difference
from analysis.fields import clusters_of
from analysis.intervals import Clusters, Estimate
from analysis.measures import Measure, passing_ends
from analysis.status import Status
from analysis.summary import summarize
from core.errors import Refusal
from core.text import choices_hint, counted, quoted
from datasets.open.blocks import GROUP
from datasets.open.snapshots import frozen_of
from experiments.frames import run_frame
from experiments.metrics import NamedMetric, named_metrics
from experiments.models import Run
from hive_sdk.outcomes import Kind
from traces.models import Alert, Monitor
from traces.windows import during

MOST_ALERTS = 50
USUAL_MINUTES, USUAL_FEWEST_ROWS = 60, 30
LONGEST_MINUTES = 30 * 24 * 60
# The other fields say what it watches, and its history would not be true of something else.
ADJUSTABLE = ("threshold", "minutes", "fewest_rows", "webhook")
# A window is looked at again and again, so the usual 5% would raise false alarms every day.
CLEARLY = 0.001
STILL = 0.05


@dataclass(frozen=True)
class Finding:
    text: str
    is_bad: bool | None = None  # None leaves the alert as it is.
    now: Estimate | None = None


def create_alert(monitor: Monitor, alert: Alert) -> Alert:
    metrics = {named.name: named for named in named_metrics(monitor.run)}
    if not (named := metrics.get(alert.metric)):
        raise Refusal(f"This monitor has no metric {quoted(alert.metric)}. {choices_hint(alert.metric, metrics)}")
    if problem := _unfit(alert, named):
        raise Refusal(problem)
    if monitor.alerts.count() >= MOST_ALERTS:
        raise Refusal(f"A monitor can have at most {MOST_ALERTS} alerts.")
    alert.monitor = monitor
    _validate(alert, named)
    return _save(alert)


@transaction.atomic
def adjust_alert(alert: Alert) -> Alert:
    """It starts afresh. If it was firing it resolves first, so that whoever heard of that hears of this."""
    _validate(alert, named := watched(alert, named_metrics(alert.monitor.run)))
    before = Alert.objects.select_for_update().get(id=alert.id)
    if _adjustable(before) == _adjustable(alert):
        return before
    _record(before, Finding("The alert was edited.", False), named)
    alert.is_firing, alert.changed_at, alert.finding = False, None, Alert.UNCHECKED
    return _save(alert)


def _adjustable(alert: Alert) -> dict[str, object]:
    return {name: alert.serializable_value(name) for name in ADJUSTABLE}


def _validate(alert: Alert, named: NamedMetric | None) -> None:
    if not 1 <= alert.minutes <= LONGEST_MINUTES:
        raise Refusal("A window lasts from a minute to 30 days.")
    if not 1 <= alert.fewest_rows <= 10**9:
        raise Refusal("An alert needs at least one row in its window, and at most a billion.")
    if alert.rule == Alert.Rule.WORSE:
        alert.threshold = None
    elif alert.threshold is None or not isfinite(alert.threshold):
        raise Refusal("Give the threshold.")
    elif is_share(alert, named) and not 0 <= alert.threshold <= 1:
        raise Refusal("This is a share, so its threshold is from 0 to 1, or from 0% to 100%.")


def _save(alert: Alert) -> Alert:
    alert.save()
    Monitor.objects.filter(run=alert.monitor.run).update(checked_revision=0)
    return alert


def is_share(alert: Alert, named: NamedMetric | None) -> bool:
    return alert.statistic != Alert.Statistic.MEAN or bool(named and named.kind is Kind.BOOLEAN)


def rule_text(alert: Alert, named: NamedMetric | None) -> str:
    subject = f"the {Alert.Statistic(alert.statistic).label} of {alert.metric} over {window_text(alert.minutes)}"
    threshold = "" if alert.threshold is None else f" {_figure(alert.threshold, is_share(alert, named))}"
    return f"{subject} {Alert.Rule(alert.rule).label}{threshold}"


def window_text(minutes: int) -> str:
    size, unit = next((size, unit) for size, unit in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % size)
    return counted(minutes // size, unit)


def check_alerts(monitor: Monitor) -> None:
    """Its run is as it stands."""
    metrics = named_metrics(monitor.run)
    # An evaluator's keys are known only from its first score.
    may_come = any(not (each.kind or each.metric.scorer.is_retired) for each in metrics)
    gone = (
        Finding("Waiting for a first score.") if may_come else Finding("The monitor no longer has this metric.", False)
    )
    for alert in monitor.alerts.all():
        named = watched(alert, metrics)
        _record(alert, _finding(alert, named, monitor.run) if named else gone, named)


def watched(alert: Alert, metrics: list[NamedMetric]) -> NamedMetric | None:
    """A key goes by its evaluator's name too, while another evaluator has the same key."""
    current = [each for each in metrics if not each.metric.scorer.is_retired]
    alike = (
        each for each in current if alert.metric in (each.metric.key, f"{each.metric.scorer.name}.{each.metric.key}")
    )
    return next(chain((each for each in current if each.name == alert.metric), alike), None)


def _unfit(alert: Alert, named: NamedMetric) -> str | None:
    if alert.statistic == Alert.Statistic.ERROR_RATE:
        return None
    if named.kind is Kind.LABEL:
        return f"{named.name} gives labels, which have no mean and no pass rate."
    has_passing = named.kind is None or passing_ends(named.kind, named.direction, named.metric.passing)
    if alert.statistic == Alert.Statistic.PASS_RATE:
        return (
            None if has_passing else f"Nothing says what passes for {named.name}. Set that with the link on its card."
        )
    if alert.rule == Alert.Rule.WORSE and not named.direction:
        return f"{named.name} has no better and worse end. Set one with the link on its card."
    return None


def _finding(alert: Alert, named: NamedMetric, run: Run) -> Finding:
    if problem := _unfit(alert, named):
        return Finding(problem)
    length, now = timedelta(minutes=alert.minutes), timezone.now()
    measure, traces = _scores(alert, named, run, now - length, None)
    found = measure.mean(traces)
    if found is None or found.count < alert.fewest_rows:
        return Finding(
            f"Waiting: {found.count if found else 0:,} of the {counted(alert.fewest_rows, 'scored row')} that it needs."
        )
    figure = "{} ({})".format(*wording.estimate(summarize(measure, traces), measure.kind)).removesuffix(" ()")
    text = f"It is {figure} on {counted(found.count, 'row')}"
    if alert.threshold is None:
        # While it fires, the window before is still the one that it fell from.
        before = (alert.changed_at if alert.is_firing and alert.changed_at else now) - length
        return _against_before(
            alert, measure, traces, _scores(alert, named, run, before - length, before), Finding(text, now=found)
        )
    sign, nearest = (1, found.high) if alert.rule == Alert.Rule.BELOW else (-1, found.low)
    is_past = sign * (alert.threshold - found.mean) > 1e-12 * abs(alert.threshold)
    # A figure that hovers at the threshold must not send a message each time that it crosses.
    has_just_resolved = not alert.is_firing and alert.changed_at and now - alert.changed_at < length
    if is_past and has_just_resolved and (nearest is None or sign * (alert.threshold - nearest) <= 0):
        return Finding(f"{text}. It has just resolved, so it fires only if the whole interval is past the threshold.")
    return Finding(f"{text}.", is_past, found)


def _against_before(
    alert: Alert, measure: Measure, traces: Clusters, before: tuple[Measure, Clusters], so_far: Finding
) -> Finding:
    earlier, earlier_traces = before
    gaps = np.full(len(earlier.values), np.nan), np.full(len(measure.values), np.nan)
    base, new = np.append(earlier.values, gaps[1]), np.append(gaps[0], measure.values)
    found = unpaired_difference(base, new, measure.ends, np.append(earlier_traces, traces + len(earlier_traces)))
    if found is None or found.base.count < alert.fewest_rows:
        rows = f"{found.base.count if found else 0:,} of the {counted(alert.fewest_rows, 'scored row')}"
        return Finding(f"{so_far.text}. The window before has {rows} that it needs.", False)
    is_worse = found.difference * measure.sign < 0 and found.p_value < (STILL if alert.is_firing else CLEARLY)
    was = _figure(found.base.mean, measure.kind is Kind.BOOLEAN)
    return replace(so_far, text=f"{so_far.text}, and was {was} on {found.base.count:,} before.", is_bad=is_worse)


def _scores(
    alert: Alert, named: NamedMetric, run: Run, start: datetime, stop: datetime | None
) -> tuple[Measure, Clusters]:
    measure, rows = named.measure(run_frame(run)), np.flatnonzero(during(run.version, start, stop))
    measure = (measure.passed() or measure) if alert.statistic == Alert.Statistic.PASS_RATE else measure
    if alert.statistic == Alert.Statistic.ERROR_RATE:
        is_tried = np.isin(measure.statuses, (Status.SCORED, Status.ERROR))
        failed = np.where(is_tried, measure.statuses == int(Status.ERROR), np.nan)
        measure = Measure(
            measure.name, Kind.BOOLEAN, failed, is_tried.astype(np.int8) * np.int8(Status.SCORED), "lower"
        )
    return measure.on(rows), clusters_of(frozen_of(run.version).column(GROUP)[rows])


def _figure(value: float, as_share: bool) -> str:
    return f"{100 * value:.4g}%" if as_share else f"{value:.6g}"


@transaction.atomic
def _record(alert: Alert, finding: Finding, named: NamedMetric | None) -> None:
    """Of two checks that see the same change, one makes the notice. One that an edit has overtaken makes none."""
    unchanged, now = Alert.objects.filter(id=alert.id, is_firing=alert.is_firing, **_adjustable(alert)), timezone.now()
    if finding.is_bad in (None, alert.is_firing):
        unchanged.exclude(finding=finding.text).update(finding=finding.text)
    elif unchanged.update(finding=finding.text, is_firing=finding.is_bad, changed_at=now):
        found = finding.now
        figures = {"value": found.mean, "low": found.low, "high": found.high, "rows": found.count} if found else {}
        alert.notices.create(
            webhook_id=alert.webhook_id,
            is_firing=bool(finding.is_bad),
            text=f"{capfirst(rule_text(alert, named))}. {finding.text}",
            figures={"threshold": alert.threshold, "minutes": alert.minutes, **figures},
            due_at=now if alert.webhook_id else None,
        )
