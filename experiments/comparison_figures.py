"""A comparison's verdicts, charts and weak spots, for its page, its report, the API and the command.

A filter on metadata or text narrows every figure. One on scores narrows only the table: among the rows that got
worse, every run is worse.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis import distributions
from analysis.breakdowns import rows_by_level
from analysis.differences import Verdict
from analysis.fields import Field
from analysis.filters import OneOf
from analysis.intervals import UNBOUNDED
from analysis.levels import level_name
from analysis.measures import Measure
from analysis.pairing import PairBy
from analysis.slices import Spot
from analysis.whiskers import Ruler, ruler_for
from core.memo import Memo
from datasets.selection import Selection
from experiments import verdicts
from experiments.compared_rows import OTHER_LABEL, UNSCORED, ComparedRows, outcome_names
from experiments.comparing import Compared, Result
from experiments.matching import Match, version_words
from experiments.metrics import NamedMetric
from experiments.models import Run, Scorer
from experiments.panels import FEWEST_FOR_RULER, SEARCHED_FOR_SPOTS, likeliest_field, spots_panel
from hive_sdk.outcomes import Kind

_kept = Memo(128)


def verdict_table(source: ComparedRows, population: Selection) -> dict[str, Any]:
    def work() -> dict[str, Any]:
        results = source.comparison.results(population.rows, population.own_clusters)
        tested, pairing = sum(1 for each in results if each.found), source.comparison.pairing
        return {
            "cases": population.count if pairing.by is PairBy.NOTHING else pairing.paired(population.rows),
            "lines": [_line(source, each, tested, population) for each in results],
            "findings": verdicts.findings(results),
        }

    return _kept.get(("verdicts", population.key), work)


def change_panel(source: ComparedRows, population: Selection, name: str, by: str = "") -> dict[str, Any] | None:
    """One metric's distributions, or its difference at each level of the field that it is `by`.

    Unless a metric is named, it is the first that got worse, or else that moved.
    """
    metrics = {metric.name: metric for metric in source.comparison.metrics}
    lines = [line for line in verdict_table(source, population)["lines"] if "base" in line]
    if not lines:
        return None
    if name not in (names := [line["metric"] for line in lines]):
        name = max(
            lines,
            key=lambda line: (
                line["verdict"] is Verdict.WORSE,
                line["may_have_fallen"],
                line["verdict"] is not Verdict.UNCLEAR,
            ),
        )["metric"]
    fields = source.fields.of(*SEARCHED_FOR_SPOTS) if metrics[name].kind is not Kind.LABEL else []
    panel = {"metrics": names, "metric": name, "fields": fields}
    if field := next((each for each in fields if each.key == by), None):
        levels = _kept.get(("levels", population.key, name, by), lambda: _by_level(metrics[name], field, population))
        return panel | {"field": field, "levels": levels}
    return panel | _kept.get(("figures", population.key, name), lambda: _figures(source, metrics[name], population))


def for_report(source: ComparedRows, population: Selection, metric: str, by: str) -> dict[str, Any]:
    """A reader cannot click, so a report adds a breakdown, and an order with the worst rows first.

    Unless they are named, its metric and its field are those of the slice that got worst.
    """
    spots = worse_slices(source, population)["lines"]
    spot = next((each for each in spots if each["metric"] == metric or not metric), None)
    if not (chart := change_panel(source, population, spot["metric"] if spot else metric, by)):
        return {}
    name, added = chart["metric"], dict[str, Any](chart=chart)
    if "levels" not in chart:
        field = spot["conditions"][0].key if spot else likeliest_field(source.fields, source.unsteady).key
        added["breakdown"] = change_panel(source, population, name, field)
    sign = next(each.sign for each in source.comparison.metrics if each.name == name)
    if sign and source.comparison.pairing.by is not PairBy.NOTHING:
        return added | {"worst_in": name, "worst_first": "-" * (sign < 0) + source.keys[name].change}
    return added


def worse_slices(source: ComparedRows, population: Selection) -> dict[str, Any]:
    def as_change(spot: Spot) -> Spot:
        conditions = [*(chip.text for chip in population.chips), *map(str, spot.conditions)]
        inside = Selection(source, conditions, population.phrase, population.group)
        results = source.comparison.results(inside.rows, inside.own_clusters)
        if not (found := next(each.found for each in results if each.metric.name == spot.measure.name)):
            return spot
        interval = replace(spot.inside, low=found.low, high=found.high)
        return replace(spot, inside=interval, is_confirmed=found.verdict is Verdict.WORSE)

    return spots_panel(
        population, lambda: _change_measures(source), changes=True, left_out=source.unsteady, revised=as_change
    )


def _change_measures(source: ComparedRows) -> list[Measure]:
    return [
        replace(metric.new, values=metric.changes, known_ends=UNBOUNDED)
        for metric in source.comparison.metrics
        if metric.kind is not Kind.LABEL
    ]


def cautions(source: ComparedRows) -> list[dict[str, Any]]:
    """Each with the offers that would mend it: a scorer, and the run to add it to."""
    comparison = source.comparison
    base, new = comparison.base.run, comparison.new.run
    found: list[dict[str, Any]] = [{"text": note} for note in verdicts.pairing_notes(comparison)]
    found += [{"text": note, "is_warning": True} for note in verdicts.mismatches(comparison)]
    found += [{"text": note, "is_warning": True} for note in verdicts.generation_notes(comparison)]
    for match, text in verdicts.differing_evaluators(comparison):
        found.append({"text": text, "is_warning": True, "offers": _version_offers(match, base, new)})
    for side, lacking, run in (
        ("base", comparison.matches.only_new, base),
        ("new run", comparison.matches.only_base, new),
    ):
        for scorer, names in _by_scorer([each for each in lacking if not each.metric.scorer.is_human]).items():
            offers = [(scorer, run, "Score it too")] if scorer.is_portable else []
            found.append({"text": f"The {side} has no {', '.join(names)} to compare.", "offers": offers})
    return found


def _line(source: ComparedRows, result: Result, tested: int, population: Selection) -> dict[str, Any]:
    metric, found = result.metric, result.found
    line = {**verdicts.figures(result, tested), "metric": metric.name, **metric.unscored(population.rows)}
    if found:
        reach = max(abs(end or 0) for end in (found.low, found.high, found.difference))
        line["may_have_fallen"] = result.leaning == -1
        line["whisker"] = Ruler(-reach, reach).whisker(found.difference, found.low, found.high, 0)
    if source.comparison.pairing.by is PairBy.NOTHING:
        return {**line, "counts": found and f"{found.base.count:,} and {found.new.count:,} scored"}
    key = source.keys[metric.name].outcome
    rise, fall = outcome_names(metric)
    if metric.kind is Kind.LABEL:
        changed = np.count_nonzero(OneOf(key, (OTHER_LABEL,)).matches(source.fields[key])[population.rows])
        moves = [("", "≠", OTHER_LABEL, int(changed))]
    else:
        up, down = (fall, rise) if metric.sign < 0 else (rise, fall)
        tones, marks = (("good", "bad"), "▲▼") if metric.sign else (("", ""), "↑↓")
        moves = list(zip(tones, marks, (up, down), verdicts.improved_and_regressed(result), strict=True))
    paired = source.comparison.pairing.paired(population.rows)
    return {
        **line,
        "moves": [(tone, mark, words, count, OneOf(key, (words,))) for tone, mark, words, count in moves],
        "scored": found.new.count if found else 0,
        "unscored": paired - (found.new.count if found else 0),
        "with_unscored": OneOf(key, (UNSCORED,)),
    }


def _figures(source: ComparedRows, metric: Compared, population: Selection) -> dict[str, str]:
    keys, rows, is_paired = (
        source.keys[metric.name],
        population.rows,
        source.comparison.pairing.by is not PairBy.NOTHING,
    )
    base, new = metric.base.on(rows), replace(metric.new.on(rows), name=keys.new)
    if is_paired and not (both := ~(pd.isna(base.values) | pd.isna(new.values))).all():
        base, new = base.on(np.flatnonzero(both)), new.on(np.flatnonzero(both))
    if pd.isna(base.values).all() or pd.isna(new.values).all():
        return {}
    figures = {"overlay": distributions.overlay(base, new)}
    if is_paired and metric.kind is not Kind.LABEL:
        figures["changes"] = distributions.changes(
            keys.change, metric.changes[rows], metric.sign, is_yes_no=metric.kind is Kind.BOOLEAN
        )
    return {name: json.dumps(figure) for name, figure in figures.items()}


def _by_level(metric: Compared, field: Field, population: Selection) -> list[dict[str, Any]]:
    rows, clusters = np.arange(population.source.size)[population.rows], population.own_clusters
    results = [
        (condition, result, found)
        for condition, some in rows_by_level(field, population.rows)
        if (found := (result := metric.result(rows[some], None if clusters is None else clusters[some])).found)
    ]
    steady = [end for *_, each in results if each.new.count >= FEWEST_FOR_RULER for end in (each.low, each.high)]
    ruler = ruler_for([0, *steady, *(found.difference for *_, found in results)])
    return [
        {
            **verdicts.figures(result, 1),
            "name": level_name(condition),
            "condition": condition,
            "scored": found.new.count,
            "whisker": ruler.whisker(found.difference, found.low, found.high, 0),
        }
        for condition, result, found in results
    ]


def _version_offers(match: Match, base: Run, new: Run) -> list[tuple[Scorer, Run, str]]:
    offers = []
    for named, run, side in ((match.new, base, "new run"), (match.base, new, "base")):
        if (scorer := named.metric.scorer).is_users:
            which = version_words(scorer) if scorer.version else f"the {side}’s"
            offers.append((scorer, run, f"Score both with {which}"))
    return offers


def _by_scorer(metrics: list[NamedMetric]) -> dict[Scorer, list[str]]:
    names: dict[Scorer, list[str]] = {}
    for named in metrics:
        names.setdefault(named.metric.scorer, []).append(named.name)
    return names
