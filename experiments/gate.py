"""Why a new run should not pass a regression gate. A run must not pass by having scored less."""

from collections.abc import Iterator

import numpy as np

from analysis.differences import Verdict, holm, mcnemar
from analysis.fields import Rows
from analysis.intervals import ALPHA, Numbers
from analysis.pairing import ABSENT, PairBy
from core.text import counted, listed
from experiments.comparing import Comparison, Result
from experiments.metrics import NamedMetric, summaries
from experiments.models import Run, Scorer
from experiments.verdicts import mismatches

LEAST_PAIRED = 0.95  # Of the base's rows. A generator that crashed part of the way leaves fewer.
FEWEST_OF_A_PART = 30  # Rows, when a run was asked to cover less than half of its base.
LARGE_RISE = 0.25  # In the share of unscored rows. On a few rows no test could show even this.


def regressions(comparison: Comparison, results: list[Result], rows: Rows) -> Iterator[str]:
    """Among these cases, which are those of the results."""
    if (status := comparison.new.run.status) != Run.State.COMPLETED:
        yield f"The new run is {status}, not completed."
    if (pairing := comparison.pairing).by is not PairBy.NOTHING:
        if not (paired := pairing.paired(rows)):
            yield "No rows pair."
            return
        base_cases = np.count_nonzero(pairing.base.first[rows] != ABSENT)
        is_meant = comparison.new.run.version.is_chosen or comparison.new.where
        if paired < (min(FEWEST_OF_A_PART, base_cases / 2) if is_meant else LEAST_PAIRED * base_cases):
            hint = (
                "" if is_meant else " If that is meant, make a new baseline, or run on a sample of the whole dataset."
            )
            yield f"Only {paired:,} of the base's {base_cases:,} rows pair, which is too few.{hint}"
    yield from mismatches(comparison)
    if lacking := [
        named.name for named in comparison.matches.only_base if not (_is_aside(named) or named.metric.scorer.is_human)
    ]:
        yield f"The new run lacks {listed(lacking)}."
    elif not any(each.found and not (_is_aside(each.metric.match.new) and not each.metric.sign) for each in results):
        yield "No metric has scores in both runs."
    if worse := [each.metric.name for each in results if each.found and each.found.verdict is Verdict.WORSE]:
        yield f"The new run is worse on {listed(worse)}."
    for each in results:
        found = each.found
        is_blind = found and found.verdict is Verdict.UNCLEAR and found.is_paired and found.detectable is None
        if found and is_blind and found.difference * each.metric.sign < 0:
            few = counted(found.new.count, "row")
            yield f"{each.metric.name} got worse, on too few rows to tell that from chance: it has {few}."
    if status == Run.State.COMPLETED:
        yield from _more_unscored(comparison, rows)


def _is_aside(named: NamedMetric) -> bool:
    """A function's latency, which nobody asked to have measured."""
    return named.metric.scorer.source == Scorer.Source.GENERATION and not named.direction


def _more_unscored(comparison: Comparison, rows: Rows) -> Iterator[str]:
    shares = [
        [
            side.means(scored.unscored_shares())[rows]
            for scored, (_, side) in zip(metric.scored, comparison.sides, strict=True)
        ]
        for metric in comparison.metrics
    ]
    p_values = holm([_p_value(*sides) for sides in shares])
    for metric, sides, p_value in zip(comparison.metrics, shares, p_values, strict=True):
        before, after = (each[~np.isnan(each)] for each in sides)
        if not (len(before) and len(after)):
            continue
        rise = after.mean() - before.mean()
        if metric.match.new.metric.scorer.is_human:  # People label as many rows as they have time for.
            continue
        if p_value < ALPHA or (rise >= LARGE_RISE and (after.sum() > 1 or after.min() == 1)):
            of = f"the new run's {'trials' if comparison.new.run.trials > 1 else 'rows'}"
            error = dict(summaries(comparison.new.run))[metric.match.new].get("first_error")
            cause = f" The first error: {error}" if error else ""
            yield f"{metric.name} is unscored in {after.mean():.1%} of {of}, against {before.mean():.1%}.{cause}"


def _p_value(before: Numbers, after: Numbers) -> float:
    """McNemar's, one-sided, on whether a paired case lost or gained scores."""
    lost, gained = int(np.count_nonzero(after > before)), int(np.count_nonzero(after < before))
    return mcnemar(lost, gained) / 2 if lost > gained else 1.0
