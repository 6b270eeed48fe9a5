"""A comparison as JSON and as plain text."""

from typing import Any, cast

from analysis.differences import Verdict
from analysis.fields import Rows
from analysis.pairing import Standing
from core.commands import printable
from core.errors import Refusal
from core.text import shorten
from datasets.selection import Selection
from experiments import verdicts
from experiments.compared_rows import ComparedRows
from experiments.comparing import UNFAIR, Comparison, Result
from experiments.comparison_figures import worse_slices
from experiments.gate import regressions
from experiments.terminal import aligned
from hive_sdk.replies import ComparisonReport, DifferenceReport, WeakSpot

_HEADINGS: tuple[str, ...] = ("metric", "verdict", "base", "new", "difference", "95% interval", "scored", "rows")


def reported(source: ComparedRows, conditions: list[str], group: str) -> tuple[ComparisonReport, str]:
    """Of the cases that meet the conditions."""
    selection = Selection(source, conditions, group=group)
    if selection.problems:
        raise Refusal(selection.problems[0])
    if selection.without_outcomes() is not selection:
        raise Refusal(UNFAIR)
    results = source.comparison.results(selection.rows, selection.own_clusters)
    slices = worse_slices(source, selection)["lines"]
    report = _report(source.comparison, results, selection.rows, [line["report"] for line in slices])
    return report, _text(source.comparison, results, report, slices)


def _report(comparison: Comparison, results: list[Result], rows: Rows, worse_in: list[WeakSpot]) -> ComparisonReport:
    counts = comparison.counts
    return {
        "base": comparison.base.run.id,
        "new": comparison.new.run.id,
        "paired_by": comparison.pairing.by,
        "paired": comparison.pairing.paired(rows),
        "only_in_base": counts[Standing.ONLY_BASE],
        "only_in_new": counts[Standing.ONLY_NEW],
        "inputs_changed": counts[Standing.INPUTS_CHANGED],
        "ground_truth_changed": counts[Standing.TRUTH_CHANGED],
        "metrics": {result.metric.name: _result_report(result, rows) for result in results},
        "worse_in": worse_in,
        "notes": verdicts.notes(comparison),
        "regressions": list(regressions(comparison, results, rows)),
    }


def _result_report(result: Result, rows: Rows) -> DifferenceReport:
    found, (improved, regressed) = result.found, verdicts.improved_and_regressed(result)
    figures = ("difference", "low", "high", "standard_error", "p_value", "adjusted_p_value", "detectable")
    report: dict[str, Any] = {
        "direction": result.metric.direction if result.metric.sign else None,
        "label": result.label,
        "scored": found.new.count if found else 0,
        "base": found and found.base.mean,
        "new": found and found.new.mean,
        **{name: getattr(found, name, None) for name in figures},
        "improved": improved,
        "regressed": regressed,
        "verdict": found.verdict if found else Verdict.UNCLEAR,
    }
    return cast(DifferenceReport, report | result.metric.unscored(rows))


def _moves(result: Result) -> str:
    if not (result.found and result.found.is_paired):
        return "–"
    first, second = verdicts.improved_and_regressed(result)
    words = (
        ("better", "worse")
        if result.metric.sign
        else ("higher", "lower")
        if result.label is None
        else ("to it", "from it")
    )
    return f"{first:,} {words[0]}, {second:,} {words[1]}"


def _text(comparison: Comparison, results: list[Result], report: ComparisonReport, slices: list[dict[str, Any]]) -> str:
    tested, table, reasons = sum(1 for each in results if each.found), [_HEADINGS], []
    for result in results:
        said, counts = verdicts.figures(result, tested), report["metrics"][result.metric.name]
        means = [said["base"][0], said["new"][0], *said["difference"]] if result.found else ["–", "–", "–", ""]
        table.append((shorten(said["name"]), said["verdict"], *means, f"{counts['scored']:,}", _moves(result)))
        reasons += [f"{result.metric.name}: {said['why']}"] if said["why"] else []
        for name, sides in (("errors", counts["errors"]), ("skipped", counts["skipped"])):
            if any(sides.values()):
                reasons.append(
                    f"{result.metric.name}, {name}: {sides['base']:,} in the base, {sides['new']:,} in the new run."
                )
    standings = [f"{count:,} {standing}" for standing, count in verdicts.standing_counts(comparison)]
    lines = [
        "{1} against {0}".format(*comparison.names),
        "; ".join([verdicts.pairing_words(comparison), *standings]) + ".",
        *([f"Of those, {report['paired']:,} meet the conditions."] if report["paired"] != comparison.paired else []),
        *report["notes"],
        "",
        *(aligned(table, left=2) if results else ["The runs have no metric in common."]),
        *reasons,
        *(
            "{metric} {0} worse where {words}: {inside[0]} ({inside[1]}) on {scored:,} rows.".format(
                "got" if line["is_confirmed"] else "may be", **line
            )
            for line in slices
        ),
    ]
    return printable("\n".join(lines))
