"""A comparison in words, the same on its page and in a terminal."""

from typing import Any

from analysis import wording
from analysis.differences import Difference, Verdict
from analysis.intervals import ALPHA
from analysis.pairing import PairBy, Standing
from core.text import counted, listed, quoted
from datasets.columns import ColumnRole
from experiments.comparing import Comparison, Result
from experiments.matching import Match, version_words
from experiments.models import Run
from experiments.notes import run_notes
from hive_sdk.outcomes import Kind

FEWEST_CHANGES = 6  # Fewer can never reach p < 0.05.
_MAYBES = {-1: "may be worse", 1: "may be better", 0: "may differ"}


def figures(result: Result, tested: int) -> dict[str, Any]:
    """`tested` is the number of metrics that its verdict was corrected for."""
    metric, found = result.metric, result.found
    name = metric.name if result.label is None else f"{metric.name}: {result.label}"
    if found is None:
        return {"name": name, "verdict": Verdict.UNCLEAR, "why": "No row has a score on both sides."}
    percent = metric.kind is not Kind.NUMBER
    base, new = wording.side_by_side(
        *((each.mean, each.low, each.high) for each in (found.base, found.new)), percent=percent
    )
    return {
        "name": name,
        "base": base,
        "new": new,
        "difference": wording.change(found.difference, found.low, found.high, percent),
        "verdict": found.verdict,
        "p_value": wording.p_value(found.p_value),
        "why": _why_unclear(found, tested, percent) if found.verdict is Verdict.UNCLEAR else "",
    }


def improved_and_regressed(result: Result) -> tuple[int, int]:
    """With no direction, a rise counts as the first."""
    rose, fell = (result.found.rose, result.found.fell) if result.found else (0, 0)
    return (fell, rose) if result.metric.sign < 0 else (rose, fell)


def findings(results: list[Result]) -> list[tuple[str, str]]:
    """Each verdict that was reached, with its metrics. An unclear one whose interval leaves out zero is a "maybe"."""
    named: dict[str, list[str]] = {each: [] for each in (*list(Verdict)[:-1], *_MAYBES.values(), Verdict.UNCLEAR)}
    for each in results:
        if found := each.found:
            leaning = each.leaning if found.verdict is Verdict.UNCLEAR else None
            named[found.verdict if leaning is None else _MAYBES[leaning]].append(each.metric.name)
    return [(verdict, _and(names)) for verdict, names in named.items() if names]


def pairing_words(comparison: Comparison) -> str:
    pairing = comparison.pairing
    if pairing.by is PairBy.NOTHING:
        base, new = (counted(arm.selection.count, "row") for arm, _ in comparison.sides)
        return f"{base} against {new}, as independent samples"
    if pairing.base.repeats or pairing.new.repeats:
        return f"{comparison.paired:,} distinct {'ids' if pairing.by is PairBy.ID else 'inputs'} paired"
    return f"{counted(comparison.paired, 'row')} paired by {pairing.by}"


def pairing_notes(comparison: Comparison) -> list[str]:
    pairing, notes = comparison.pairing, []
    if pairing.by is PairBy.NOTHING:
        return ["The sides are not paired, so a difference may come of the inputs that each one met."]
    if not comparison.paired:
        lacking = [arm.run.name for arm, _ in comparison.sides if not arm.has(ColumnRole.INPUT)]
        cause = f"{quoted(lacking[0])} has no input column" if lacking else "no inputs are on both sides"
        notes.append(f"No rows pair, because {'no id is on both sides' if pairing.by is PairBy.ID else cause}.")
    elif 2 * comparison.paired < (cases := comparison.paired + comparison.counts[Standing.ONLY_BASE]):
        notes.append(f"Only {comparison.paired:,} of the base’s {cases:,} rows pair, so the rest are not tested.")
    if pairing.by is PairBy.INPUTS and pairing.shared_ids:
        notes.append(
            f"The sides share the ids of {counted(pairing.shared_ids, 'row')}, but those do not agree on the inputs. "
            "If they do name the same cases, pair by id."
        )
    if comparison.paired and (repeats := pairing.base.repeats + pairing.new.repeats):
        same = "id" if pairing.by is PairBy.ID else "inputs"
        notes.append(f"Rows with the same {same} count once, as their mean; {repeats:,} on the two sides are repeats.")
    return notes


def notes(comparison: Comparison) -> list[str]:
    """All that a reader should know before the figures."""
    found = [
        *pairing_notes(comparison),
        *mismatches(comparison),
        *generation_notes(comparison),
        *(text for _, text in differing_evaluators(comparison)),
    ]
    sides = (
        ("base", comparison.base, comparison.matches.only_new),
        ("new run", comparison.new, comparison.matches.only_base),
    )
    for side, arm, lacking in sides:
        if arm.run.status != Run.State.COMPLETED:
            found.append(f"The {side} is {arm.run.status}, so only the rows that it has scored count.")
        if lacking:
            found.append(f"The {side} has no {listed(named.name for named in lacking)} to compare.")
    return found


def generation_notes(comparison: Comparison) -> list[str]:
    sides = {comparison.base.run: "In the base", comparison.new.run: "In the new run"}
    return [f"{side}: {note}" for run, side in sides.items() if run.generates for note in run_notes(run)]


def mismatches(comparison: Comparison) -> list[str]:
    """Metrics of one name that the two runs mean differently."""
    kinds = {Kind.BOOLEAN: "a yes/no", Kind.NUMBER: "a number", Kind.LABEL: "a label", None: "unscored"}
    return [
        *(
            f"{match.name} is {kinds[match.base.kind]} in the base and {kinds[match.new.kind]} in the new run, "
            "so it cannot be compared."
            for match in comparison.matches.of_other_kinds
        ),
        *(
            f"The runs disagree on which end of {metric.name} is better, so it is neither better nor worse."
            for metric in comparison.metrics
            if metric.has_two_directions
        ),
        *(
            "{} was scored against {} in the base and {} in the new run.".format(match.name, *map(quoted, columns))
            for match in comparison.matches.pairs
            if (columns := match.other_columns)
        ),
    ]


def standing_counts(comparison: Comparison) -> list[tuple[Standing, int]]:
    if comparison.pairing.by is PairBy.NOTHING:
        return []
    return [
        (standing, count) for standing, count in comparison.counts.items() if count and standing is not Standing.SAME
    ]


def differing_evaluators(comparison: Comparison) -> list[tuple[Match, str]]:
    found = {}
    for match in comparison.matches.pairs:
        if match.differs:
            scorers = match.base.metric.scorer, match.new.metric.scorer
            base, new = map(version_words, scorers)
            how = (
                f"{base} in the base and {new} in the new run"
                if base != new
                else "different code or prompts in the two runs"
            )
            found[scorers] = (
                match,
                f"{scorers[1].name} was scored with {how}, so its difference may be the evaluator’s.",
            )
    return list(found.values())


def _why_unclear(found: Difference, tested: int, percent: bool) -> str:
    moved, rows = found.rose + found.fell, "rows" if found.is_paired else "samples"
    if found.low is None:
        return "One row, or one group of rows, cannot show a difference."
    if found.is_paired and not moved:
        reason = "No row changed. "
    elif not found.excludes_zero:
        reason = ""
    elif found.p_value < ALPHA:
        reason = f"The interval leaves out zero, but among {tested} metrics that often comes by chance. "
    elif found.is_paired and moved < 4 * FEWEST_CHANGES:
        reason = f"The interval leaves out zero, but with only {counted(moved, 'row')} changed that may be chance. "
    else:
        reason = "The interval only just leaves out zero, and the stricter test behind the verdict does not. "
    if found.detectable:
        size = wording.amount(found.detectable, percent)
        return f"{reason}These {rows} could have detected a difference of about {size}."
    return (
        reason.strip()
        if found.is_paired and not moved
        else f"{reason}These {rows} are too few to detect any difference."
    )


def _and(names: list[str]) -> str:
    return listed(names, most=6) if len(names) == 1 or len(names) > 6 else f"{listed(names[:-1])} and {names[-1]}"
