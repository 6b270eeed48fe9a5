"""Pinning an evaluator or a column of scores to a run, and calling it again from that record."""

from collections.abc import Callable
from typing import Any

import hive_sdk
from core.text import quoted
from datasets.columns import Column, ColumnRole, ValueType, cell_text, dig, names_with_role, with_role
from datasets.value_types import LOWER_CASE, ZERO_OR_ONE, is_given, read_scalar
from datasets.vocabulary import words
from evaluators.catalog import Choice, load
from experiments.models import Metric, Run, Scorer
from hive_sdk import Datapoint, EvaluatorError
from hive_sdk.outcomes import OWN, Kind

_COLUMN_KINDS = {ValueType.BOOLEAN: Kind.BOOLEAN, ValueType.NUMBER: Kind.NUMBER, ValueType.TEXT: Kind.LABEL}


def add_built_in(run: Run, choice: Choice) -> Scorer:
    built_in = load(choice)
    scorer = run.scorers.create(
        source=Scorer.Source.BUILT_IN,
        name=built_in.name,
        version=hive_sdk.__version__,
        settings={"column": choice.column},
        direction=built_in.direction or "",
        passing=built_in.passing,
    )
    Metric.objects.bulk_create(Metric(scorer=scorer, key=key, kind=kind) for key, kind in built_in.metrics.items())
    return scorer


def add_column(run: Run, column: Column) -> Scorer:
    # Nothing says which end of a column of numbers is the good one.
    yes_is_better = column.type is ValueType.BOOLEAN and column.format != ZERO_OR_ONE
    scorer = run.scorers.create(
        source=Scorer.Source.COLUMN, name=column.name, direction="higher" if yes_is_better else ""
    )
    scorer.metrics.create(key=OWN, kind=_COLUMN_KINDS[column.type])
    return scorer


def score_columns_of(output: str, columns: list[Column]) -> list[Column]:
    """The existing scores that describe this output.

    `correct_v2` goes with `answer_v2`, and `small.is_correct` with `small.solution`, and with no other output.
    A score whose name points to no output in particular goes with each.
    """
    outputs = {name: set(words(name)) for name in names_with_role(columns, ColumnRole.OUTPUT)}
    shared = set.intersection(*outputs.values()) if outputs else set()
    marks = {name: its_words - shared for name, its_words in outputs.items()}
    scores = with_role(columns, ColumnRole.SCORE)
    chosen = []
    for column in scores:
        own_words = set(words(column.name))
        fits = {name: len(mark) for name, mark in marks.items() if mark and mark <= own_words}
        if fits:
            belongs = fits.get(output) == max(fits.values())
        else:  # Beside `correct_v2`, a bare `correct` is about the bare `answer`.
            has_marked_twin = any(
                own_words | mark == set(words(other.name)) for other in scores for mark in marks.values() if mark
            )
            belongs = not (has_marked_twin and marks.get(output))
        if belongs:
            chosen.append(column)
    return chosen


def callable_of(scorer: Scorer, columns: list[Column]) -> Callable[[Datapoint], Any]:
    if scorer.source == Scorer.Source.BUILT_IN:
        return load(Choice(scorer.name, scorer.settings["column"])).bind()
    column = next(column for column in with_role(columns, ColumnRole.SCORE) if column.name == scorer.name)
    return lambda row: _existing_score(cell_text(dig(row.metadata, column.path)), column)


def _existing_score(text: str, column: Column) -> bool | float | str | None:
    if column.type is ValueType.TEXT:
        return (text.lower() if column.format == LOWER_CASE else text).strip() or None
    score = read_scalar(text, column)
    if score is None and is_given(text):
        raise EvaluatorError(f"{quoted(text)} is not a number.")
    return score
