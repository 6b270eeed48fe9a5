"""What people's labels say of a run's judges: the agreement, and the figure corrected for each judge's bias."""

import operator
from collections import defaultdict
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q
from django.utils import timezone

from analysis import wording
from analysis.correction import FEWEST_LABELS, Corrected, corrected
from analysis.fields import Mask
from analysis.intervals import SHARE
from analysis.status import Status
from core.text import counted, quoted, without_count
from datasets.selection import Selection
from datasets.stored import unpacked
from evaluators.models import EvaluatorVersion
from experiments.frames import run_frame
from experiments.models import Score, Scorer
from experiments.run_rows import RunRows, ScoredMetric
from hive_sdk.outcomes import Kind
from projects.models import Project
from reviews.models import Chosen, Duel, FirstAnswer, Label, Queue, Tuning, Turn, Yardstick
from reviews.opinions import agreement_between, headline_of, rows_of
from reviews.queues import drawn_from, progress

MOST_SKIPPED = 0.1  # Of a sample. People skip the hard rows, and the rest is then no random sample.


class Withheld(Exception):
    """Why there is no corrected figure."""


def set_yardstick(project: Project, judge: str, labels: str) -> None:
    project.yardsticks.update_or_create(judge=without_count(judge), labels=labels, defaults={"at": timezone.now()})


def labels_for(source: RunRows, judge: ScoredMetric) -> ScoredMetric | None:
    others = {each.name: each for each in source.metrics if each is not judge}
    named = Yardstick.objects.filter(project=source.run.project_id, judge=without_count(judge.name), labels__in=others)
    found = [others[each.labels] for each in named]
    labelled = (each for each in found if (each.measure.statuses == int(Status.SCORED)).any())
    return next(chain(labelled, found), None)


def card_additions(source: RunRows, selection: Selection) -> dict[int, dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    for each in source.metrics:
        scorer = each.metric.scorer
        if scorer.is_human:
            is_picked = Label.objects.filter(metric=each.metric).exclude(chosen=Chosen.RANDOM).exists()
            found[each.metric.id] = {"people": {"is_picked": is_picked}}
        elif "renames" in scorer.settings:  # Only a pairwise judge has them.
            found[each.metric.id] = {"duel": Duel.objects.filter(run=source.run).first()}
        elif scorer.source == Scorer.Source.JUDGE:
            found[each.metric.id] = {"check": _check(source, selection, each, labels_for(source, each))}
    return found


def judges_checked_by(queue: Queue) -> list[dict[str, Any]]:
    source = rows_of(queue.run)
    return [
        {"name": each.name, "check": _check(source, Selection(source), each, people)}
        for each in source.metrics
        if (people := labels_for(source, each)) and people.metric == queue.metric
    ]


def random_queues(people: ScoredMetric) -> list[Queue]:
    """The latest first."""
    return list(people.metric.queues.filter(chosen=Chosen.RANDOM).select_related("question").order_by("-id"))


def corrected_figure(
    source: RunRows, selection: Selection, judge: ScoredMetric, people: ScoredMetric, queues: list[Queue]
) -> tuple[Corrected, str]:
    """From people's `random_queues`. With what it is a figure of, if that is not the mean of all the selected rows."""
    if not queues:
        raise Withheld("A corrected figure needs labels from a random sample.")
    if judge.measure.kind is not people.measure.kind:
        raise Withheld("A corrected figure needs the same kind of answer from the judge and from people.")
    human_names = tuple(each.name for each in source.metrics if each.metric.scorer.is_human)
    if any(chip.field_key.removesuffix(".status") in human_names for chip in selection.chips):
        raise Withheld("Rows that are chosen by their labels have no corrected figure.")
    # A monitor's samples are of the spans that it had then. The latest that is large enough stands.
    samples = defaultdict(list)
    for queue in queues:
        samples[drawn_from(queue)].append(queue)
    reasons = []
    for population, some in samples.items():
        try:
            return _from_sample(source, selection, judge, some, population)
        except Withheld as reason:
            reasons.append(reason)
    raise reasons[0]


def _from_sample(
    source: RunRows, selection: Selection, judge: ScoredMetric, queues: list[Queue], population: bytes | None
) -> tuple[Corrected, str]:
    index, inside = run_frame(source.run).index, np.zeros(source.size, bool)
    inside[selection.rows] = True
    if population is not None:
        inside &= index.isin(unpacked(population))
    answered, measure, about = _answers(index, inside, judge, queues), judge.measure, ""
    answers, ends = answered["answer"], SHARE
    if measure.kind is Kind.LABEL:
        label = next(iter(measure.on(selection.rows).labels(1)), "")
        if label.casefold() not in (each.casefold() for each in queues[0].question.options):
            raise Withheld(
                f"People could not answer {quoted(label)}, as the judge does, so it has no corrected figure."
            )
        measure, answers, about = measure.share_of(label), answers.str.casefold() == label.casefold(), label
    elif measure.kind is Kind.NUMBER:
        ends = min(queues[0].question.options), max(queues[0].question.options)
        about = f"on a scale of {ends[0]} to {ends[1]}"
    people, means = np.full(source.size, np.nan), answers.astype(float).groupby(answered["position"]).mean()
    people[means.index] = means
    found = corrected(people[inside], measure.values[inside], ends)
    assert found is not None
    if (rows := int(np.count_nonzero(inside))) < selection.count:
        about += f" on the {rows:,} spans that it had when they were sampled"
    return found, about.strip()


def _answers(index: pd.Index[int], inside: Mask, judge: ScoredMetric, queues: list[Queue]) -> pd.DataFrame:
    """Those that make a fair sample of the rows `inside`, with their positions."""
    columns = ["number", "answer", "at"]
    given = FirstAnswer.objects.filter(queue__in=queues).values_list(*columns)
    skips = Turn.objects.filter(queue__in=queues, state=Turn.State.SKIPPED).values_list(*columns)
    turns = pd.DataFrame([*given, *skips], columns=columns)
    turns["position"] = index.get_indexer(pd.Index(turns["number"], dtype="int64"))
    turns = turns[np.append(inside, False)[turns["position"]]]
    tuned_at, before = _tuned_at(judge.metric.scorer, queues[0]), turns["number"].nunique()
    if tuned_at and len(turns):
        turns = turns[turns.groupby("number")["at"].transform("min") > tuned_at]
    answered = turns[turns["answer"].notna()]
    if (count := answered["number"].nunique()) < FEWEST_LABELS:
        why = "The judge was tuned on the earlier labels, so a" if turns["number"].nunique() < before else "A"
        raise Withheld(f"{why} corrected figure needs {counted(FEWEST_LABELS - count, 'more random label')}.")
    if (skipped := turns["number"].nunique() - count) > MOST_SKIPPED * (count + skipped):
        raise Withheld(
            f"People skipped {counted(skipped, 'row')} of the sample, and a corrected figure needs their labels."
        )
    return answered


def _tuned_at(scorer: Scorer, queue: Queue) -> datetime | None:
    """When these labels were last used to shape this version of the judge."""
    if not (version_id := scorer.settings.get("version_id")):
        return None
    its_own = Q(evaluator=None)  # If it has been deleted, any of these may have been its own.
    if version := EvaluatorVersion.objects.filter(id=version_id).first():
        its_own &= Q(at__lt=version.evaluator.versions.earliest("number").created_at)
        its_own |= Q(evaluator=version.evaluator_id, at__lt=version.created_at)
    return Tuning.objects.filter(its_own, metric=queue.metric_id).order_by("at").values_list("at", flat=True).last()


def _check(source: RunRows, selection: Selection, judge: ScoredMetric, people: ScoredMetric | None) -> dict[str, Any]:
    if not (people and judge.measure.kind):
        return {"is_unchecked": True}
    found = agreement_between(source, judge.name, people.name, selection)
    queues = random_queues(people)
    check = {
        "labels": people.name,
        "agreement": headline_of(found),
        "open_queue": queues[0] if queues and operator.lt(*progress(queues[0])) else None,
        "is_all_labelled": found.labelled + found.split == source.size,
    }
    if not found.labelled and not selection.is_filtered:
        return check | {"is_unchecked": True}
    try:
        figure, about = corrected_figure(source, selection, judge, people, queues)
    except Withheld as reason:
        return check | {"withheld": str(reason)}
    worded = wording.with_interval(figure.mean, figure.low, figure.high, judge.measure.kind is not Kind.NUMBER)
    return check | {"corrected": worded, "about": about, "figure": figure, "changed": _changed_since(people, queues)}


def _changed_since(people: ScoredMetric, queues: list[Queue]) -> int:
    """The first answers that are no longer their reviewers' labels."""
    column = "text" if people.measure.kind is Kind.LABEL else "value"
    standing = set(Score.objects.filter(metric=people.metric).values_list("number", "rater", column))
    given = FirstAnswer.objects.filter(queue__in=queues).values_list("number", "user", "answer")
    return sum(each not in standing for each in given)
