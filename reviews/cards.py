"""What people's labels add to a run's cards, and to a queue's results."""

import operator
from contextlib import suppress
from typing import Any

from analysis.agreement import Agreement
from analysis.status import Status
from datasets.selection import Selection
from experiments.frames import run_frame
from experiments.models import Run, Score, Scorer
from experiments.pinned import saved_evaluator
from experiments.run_rows import RunRows, ScoredMetric
from hive_sdk.outcomes import Kind
from reviews.checking import Withheld, corrected_figure, judged_spans, labels_for, random_queues
from reviews.models import Chosen, Duel, FirstAnswer, Label, Queue
from reviews.opinions import agreement_between, headline_of, rows_of
from reviews.past_checks import past_checks
from reviews.queues import progress
from reviews.trust import bias_of, both_figures, trust_in_words


def card_additions(source: RunRows, selection: Selection) -> dict[int, dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    for each in source.metrics:
        scorer = each.metric.scorer
        if scorer.is_human:
            is_picked = Label.objects.filter(metric=each.metric).exclude(chosen=Chosen.RANDOM).exists()
            samples = each.metric.queues.exclude(population=None).values("population").distinct()
            found[each.metric.id] = {"people": {"is_picked": is_picked, "is_pooled": samples.count() > 1}}
        elif "renames" in scorer.settings:  # Only a pairwise judge has them.
            found[each.metric.id] = {"duel": Duel.objects.filter(run=source.run).first()}
        elif scorer.source == Scorer.Source.JUDGE and not scorer.is_retired:
            check: dict[str, Any] = {"is_unchecked": True}
            if each.measure.kind and (people := labels_for(source, each)):
                check = _check(
                    source, selection, each, people, agreement_between(source, each.name, people.name, selection)
                )
            if source.run.is_live and "is_unchecked" in check:
                check["elsewhere"] = _latest_check_on_a_run(scorer)
            found[each.metric.id] = {"check": check}
    return found


def judges_checked_by(queue: Queue) -> list[dict[str, Any]]:
    """Those that judged most of its rows come first, and of those the newest."""
    selection = Selection(source := rows_of(queue.run))
    is_queued = run_frame(source.run).index.isin(queue.numbers)

    def order(each: ScoredMetric) -> tuple[bool, int]:
        return 2 * int(judged_spans(each)[is_queued].sum()) < len(queue.numbers), -each.metric.scorer_id

    return [
        {
            "name": each.name,
            "check": _check(source, selection, each, people, found),
            "trust": trust_in_words(source, selection, each, people, found),
            "saved": saved_evaluator(each.metric.scorer),
            "is_retired": each.metric.scorer.is_retired,
            "version": each.metric.scorer.version if each.metric.scorer.is_users else "",
        }
        for each in sorted(source.metrics, key=order)
        if each.measure.kind and (people := labels_for(source, each)) and people.metric == queue.metric
        for found in [agreement_between(source, each.name, people.name, selection)]
    ]


def _latest_check_on_a_run(judge: Scorer) -> dict[str, Any] | None:
    """Other monitors are left out: their figures change with every span, and could not be kept."""
    runs = Run.finite.filter(scorers__source=Scorer.Source.JUDGE, scorers__version=judge.version)
    return next((check for _, check in past_checks(runs, judge.run.project, {judge.settings["version_id"]})), None)


def _check(
    source: RunRows, selection: Selection, judge: ScoredMetric, people: ScoredMetric, found: Agreement
) -> dict[str, Any]:
    queues = random_queues(people)
    check: dict[str, Any] = {
        "labels": people.name,
        "agreement": headline_of(found),
        "open_queue": queues[0] if queues and operator.lt(*progress(queues[0])) else None,
        "is_all_labelled": found.labelled + found.split + found.set_aside == source.size,
    }
    if not found.labelled and not selection.is_filtered:
        lacks_scores = bool((people.measure.statuses == int(Status.SCORED)).any())
        awaits_scores = source.run.is_live and lacks_scores and not judged_spans(judge).any()
        return check | {"is_unchecked": True, "lacks_scores": lacks_scores, "awaits_scores": awaits_scores}
    try:
        correction = corrected_figure(source, selection, judge, people, queues)
    except Withheld as reason:
        return check | {"withheld": str(reason)}
    with suppress(Withheld):
        check["bias"] = bias_of(judge, correction)
    own, theirs, interval = both_figures(judge, correction)
    check |= {"own": own, "corrected": (theirs, interval), "correction": correction}
    return check | {"unsampled": selection.count - (correction.spans or 0), "changed": _changed_since(people, queues)}


def _changed_since(people: ScoredMetric, queues: list[Queue]) -> int:
    """The first answers that are no longer their reviewers' labels."""
    column = "text" if people.measure.kind is Kind.LABEL else "value"
    standing = set(Score.objects.filter(metric=people.metric).values_list("number", "rater", column))
    given = FirstAnswer.objects.filter(queue__in=queues).values_list("number", "user", "answer")
    return sum(each not in standing for each in given)
