"""What people's labels say of a run's judges: the agreement, and the figure corrected for each judge's bias."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from django.utils import timezone

from analysis.correction import FEWEST_LABELS, Corrected, corrected
from analysis.fields import Mask
from analysis.intervals import SHARE, Interval
from analysis.status import Status
from core.text import counted, quoted, without_count
from datasets.selection import Selection
from datasets.stored import unpacked
from experiments.frames import run_frame
from experiments.run_rows import RunRows, ScoredMetric
from hive_sdk.outcomes import Kind
from projects.models import Project
from reviews.models import Chosen, FirstAnswer, Queue, Turn, Yardstick
from reviews.queues import drawn_from
from reviews.tuned_on import tuned_at

MOST_SKIPPED = 0.1  # Of a sample. People skip the hard rows, and the rest is then no random sample.


class Withheld(Exception):
    """Why there is no corrected figure."""


@dataclass(frozen=True)
class Correction:
    figure: Corrected
    ends: Interval  # Of people's answers.
    about: str  # The label or the scale that it is a figure of, if it is no share of yes.
    judged: float | None  # The judge's own figure for the same rows.
    spans: int | None  # How many it is a figure of, if a monitor has others that were not drawn from or not judged.


def set_yardstick(project: Project, judge: str, labels: str) -> None:
    project.yardsticks.update_or_create(judge=without_count(judge), labels=labels, defaults={"at": timezone.now()})


def labels_for(source: RunRows, judge: ScoredMetric) -> ScoredMetric | None:
    others = {each.name: each for each in source.metrics if each is not judge}
    scorer, name = judge.metric.scorer, without_count(judge.name)
    name = name.removesuffix(f" v{scorer.version}") if scorer.is_retired else name
    named = Yardstick.objects.filter(project=source.run.project_id, judge=name, labels__in=others)
    found = [others[each.labels] for each in named]
    labelled = (each for each in found if (each.measure.statuses == int(Status.SCORED)).any())
    return next(chain(labelled, found), None)


def judged_spans(judge: ScoredMetric) -> Mask:
    """In a monitor, a version never met the spans from before its time or after it."""
    found: Mask = (judge.measure.statuses == int(Status.SCORED)) | (judge.measure.statuses == int(Status.ERROR))
    return found


def random_queues(people: ScoredMetric) -> list[Queue]:
    """The latest first."""
    return list(people.metric.queues.filter(chosen=Chosen.RANDOM).select_related("question").order_by("-id"))


def corrected_figure(
    source: RunRows, selection: Selection, judge: ScoredMetric, people: ScoredMetric, queues: list[Queue]
) -> Correction:
    """From people's `random_queues`."""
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
            return _from_sample(source, selection, judge, people, some, population)
        except Withheld as reason:
            reasons.append(reason)
    raise reasons[0]


def _from_sample(
    source: RunRows,
    selection: Selection,
    judge: ScoredMetric,
    people: ScoredMetric,
    queues: list[Queue],
    population: bytes | None,
) -> Correction:
    index, inside = run_frame(source.run).index, np.zeros(source.size, bool)
    inside[selection.rows] = True
    if population is not None:
        inside &= index.isin(unpacked(population)) & judged_spans(judge)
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
        ends = people.measure.ends
        about = f"on a scale of {ends[0]:g} to {ends[1]:g}"
    labels, means = np.full(source.size, np.nan), answers.astype(float).groupby(answered["position"]).mean()
    labels[means.index] = means
    found = corrected(labels[inside], measure.values[inside], ends)
    assert found is not None
    rows, scores = int(np.count_nonzero(inside)), measure.values[inside & ~np.isnan(measure.values)]
    judged = float(scores.mean()) if len(scores) else None
    return Correction(found, ends, about, judged, rows if rows < selection.count else None)


def _answers(index: pd.Index[int], inside: Mask, judge: ScoredMetric, queues: list[Queue]) -> pd.DataFrame:
    """Those that make a fair sample of the rows `inside`, with their positions."""
    columns = ["number", "answer", "at"]
    given = FirstAnswer.objects.filter(queue__in=queues).values_list(*columns)
    skips = Turn.objects.filter(queue__in=queues, state=Turn.State.SKIPPED).values_list(*columns)
    turns = pd.DataFrame([*given, *skips], columns=columns)
    turns["position"] = index.get_indexer(pd.Index(turns["number"], dtype="int64"))
    turns = turns[np.append(inside, False)[turns["position"]]]
    tuned, before = tuned_at(judge.metric.scorer, queues[0].metric_id), turns["number"].nunique()
    if tuned and len(turns):
        turns = turns[turns.groupby("number")["at"].transform("min") > tuned]
    answered = turns[turns["answer"].notna()]
    if (count := answered["number"].nunique()) < FEWEST_LABELS:
        why = "The judge was tuned on the earlier labels, so a" if turns["number"].nunique() < before else "A"
        raise Withheld(f"{why} corrected figure needs {counted(FEWEST_LABELS - count, 'more random label')}.")
    if (skipped := turns["number"].nunique() - count) > MOST_SKIPPED * (count + skipped):
        raise Withheld(
            f"People skipped {counted(skipped, 'row')} of the sample, and a corrected figure needs their labels."
        )
    return answered
