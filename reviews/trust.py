"""Whether a judge can be trusted, in sentences that claim no more than the intervals allow."""

from analysis import wording
from analysis.agreement import Agreement
from core.text import counted, quoted
from datasets.selection import Selection
from experiments.models import Scorer
from experiments.run_rows import RunRows, ScoredMetric
from hive_sdk.outcomes import Kind
from reviews.checking import Correction, Withheld, corrected_figure, random_queues


def trust_in_words(
    source: RunRows, selection: Selection, judge: ScoredMetric, people: ScoredMetric, found: Agreement
) -> list[str]:
    """Its bias, then its mistakes. Nothing for an evaluator that is no judge."""
    if judge.metric.scorer.source != Scorer.Source.JUDGE or not found.labelled:
        return []
    try:
        correction = corrected_figure(source, selection, judge, people, random_queues(people))
        bias = f"{bias_of(judge, correction)}: {_figures_behind(judge, correction)}"
    except Withheld as reason:
        bias = f"These labels cannot show whether the judge is biased. {reason}"
    are_yes_no = judge.measure.kind is people.measure.kind is Kind.BOOLEAN
    return [bias, _mistakes(judge, found)] if are_yes_no else [bias]


def bias_of(judge: ScoredMetric, correction: Correction) -> str:
    figure, judged, kind = correction.figure, correction.judged, judge.measure.kind
    if judged is None:
        raise Withheld("It scored none of the rows that the sample was drawn from.")
    if kind is Kind.NUMBER and judge.measure.known_ends != correction.ends:
        raise Withheld("People answered on another scale.")
    if figure.low <= judged <= figure.high:
        return "No bias shows in the judge"
    is_high = judged > figure.high
    if kind is Kind.LABEL or not judge.measure.direction:
        return f"The judge's figure is too {'high' if is_high else 'low'}"
    return f"The judge is {'lenient' if is_high == (judge.measure.direction == 'higher') else 'harsh'}"


def _figures_behind(judge: ScoredMetric, correction: Correction) -> str:
    own, theirs, interval = both_figures(judge, correction)
    label = f" {quoted(correction.about)}" if judge.measure.kind is Kind.LABEL else ""
    among = f"on the {correction.spans:,} spans that its sample stands for, " if correction.spans else ""
    return f"{among}it says {own}{label}, and people would say {theirs} ({interval})."


def both_figures(judge: ScoredMetric, correction: Correction) -> tuple[str, str, str]:
    """The judge's own, then people's with its interval."""
    figure, percent = correction.figure, judge.measure.kind is not Kind.NUMBER
    people = figure.mean, figure.low, figure.high
    if correction.judged is None:
        return "nothing", *wording.with_interval(*people, percent)
    (own, _), (theirs, interval) = wording.side_by_side((correction.judged, None, None), people, percent=percent)
    return own, theirs, interval


def _mistakes(judge: ScoredMetric, found: Agreement) -> str:
    """Both ways, as mistakes that cancel out leave no bias."""
    counts = {
        (true, said): count
        for true, line in zip(found.names, found.matrix, strict=True)
        for said, count in zip(found.names, line, strict=True)
    }
    good, bad = ("no", "yes") if judge.measure.direction == "lower" else ("yes", "no")
    did = {good: "passed", bad: "failed"} if judge.measure.direction else {good: "said yes to", bad: "said no to"}
    parts = [
        f"{did[said]} {wrong:,} of the {counted(rows, 'answer')} that people {did[true]}"
        for true, said in ((bad, good), (good, bad))
        for wrong in [counts.get((true, said), 0)]
        if (rows := wrong + counts.get((true, true), 0))
    ]
    return f"It {', and '.join(parts)}."
