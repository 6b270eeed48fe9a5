"""Pinning an evaluator or a column of scores to a run, and calling it again from that record."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django.utils import timezone

import hive_sdk
from core.errors import Refusal
from core.text import quoted, storable, unused_name, without_count
from datasets.columns import Column, ColumnRole, ValueType, cell_text, dig, names_with_role, with_role
from datasets.evaluated_rows import column_skeleton, evaluated_rows
from datasets.stored import rows_per_read
from datasets.value_types import LOWER_CASE, ZERO_OR_ONE, is_given, read_scalar
from datasets.vocabulary import HARMS, NEGATIONS, OUTPUT, words
from evaluators.catalog import load
from evaluators.choices import Choice
from evaluators.judges.definition import parse_judge
from evaluators.judges.providers import find_provider
from evaluators.judges.template import unknown_name
from evaluators.models import EvaluatorVersion, Language
from evaluators.traits import Traits
from experiments.models import Metric, Run, Scorer
from hive_sdk import Datapoint, EvaluatorError
from hive_sdk.built_in import BUILT_INS, BuiltIn
from hive_sdk.outcomes import OWN, Kind

ROWS_CHECKED = 500
_COLUMN_KINDS = {ValueType.BOOLEAN: Kind.BOOLEAN, ValueType.NUMBER: Kind.NUMBER, ValueType.TEXT: Kind.LABEL}


def add_evaluator(run: Run, choice: Choice) -> list[Scorer]:
    """One scorer, or for a user's Python one for each of its functions."""
    if choice.language is None:
        built_in = BUILT_INS[choice.name]
        settings: dict[str, Any] = {"key": choice.name, "column": choice.column, "model": choice.model}
        return [
            _add(
                run,
                choice.name,
                built_in,
                built_in.metrics,
                source=Scorer.Source.BUILT_IN,
                version=hive_sdk.__version__,
                settings=settings,
            )
        ]
    settings = {"text": choice.text, "version_id": choice.version_id}
    if choice.language is Language.JUDGE:
        settings |= _judge_settings(run, choice)
    return [
        _add(
            run,
            choice.name_of(traits),
            traits,
            {OWN: traits.returns or ""},
            source=choice.language.value,
            version=str(choice.version or ""),
            settings={**settings, "function": traits.name},
        )
        for traits in choice.traits
    ]


def choice_of(scorer: Scorer) -> Choice:
    """The evaluator that a scorer pinned, so that another run can have the very same."""
    settings = scorer.settings
    if not scorer.is_users:
        return Choice(settings["key"], column=settings["column"], model=settings["model"])
    if version := EvaluatorVersion.objects.filter(id=settings["version_id"], text=settings["text"]).first():
        return Choice.saved(version)
    return Choice.written(without_count(scorer.name), Language(scorer.source), settings["text"])


def has_evaluator(scorers: Iterable[Scorer], choice: Choice) -> bool:
    """Another version of a user's evaluator counts as another evaluator."""
    if choice.language is None:
        return any(scorer.settings.get("key") == choice.name for scorer in scorers)
    return any(
        scorer.settings.get("text") == choice.text and scorer.name.startswith(choice.name_of(choice.traits[0]))
        for scorer in scorers
    )


def _add(run: Run, name: str, traits: Traits | BuiltIn, kinds: Mapping[str, str], **fields: Any) -> Scorer:
    taken = set(run.scorers.exclude(source=Scorer.Source.COLUMN).values_list("name", flat=True))
    name = unused_name(storable(name), taken)
    scorer = run.scorers.create(name=name, direction=traits.direction or "", **fields)
    Metric.objects.bulk_create(
        Metric(
            scorer=scorer,
            key=key,
            kind=kind,
            direction=scorer.direction,
            passing=traits.passing if key == OWN else None,
        )
        for key, kind in kinds.items()
    )
    return scorer


def _judge_settings(run: Run, choice: Choice) -> dict[str, Any]:
    """A misspelt name is refused here, before any call is paid for."""
    judge, version = parse_judge(choice.text), run.version
    first = range(min(ROWS_CHECKED, rows_per_read(version), version.rows))
    rows = [column_skeleton(version), *(row for _, row in evaluated_rows(version, first, run.output, typed=False))]
    if problem := unknown_name(judge.prompt, rows, run.output):
        raise Refusal(f"{choice.name}: {problem}")
    provider = find_provider(judge.provider_name)
    return {"model": judge.model, "provider_id": provider.id, "fresh": False, "asked_at": timezone.now().isoformat()}


def add_column(run: Run, column: Column) -> Scorer:
    # Nothing says which end of a column of numbers is the good one.
    direction, name = "", set(words(column.name))
    if column.type is ValueType.BOOLEAN and column.format != ZERO_OR_ONE:
        direction = "lower" if name & HARMS and not name & NEGATIONS else "higher"
    scorer = run.scorers.create(source=Scorer.Source.COLUMN, name=column.name, direction=direction)
    scorer.metrics.create(key=OWN, kind=_COLUMN_KINDS[column.type], direction=direction)
    return scorer


def score_columns_of(output: str, columns: list[Column]) -> list[Column]:
    """The existing scores that describe this output.

    `correct_v2` goes with `answer_v2`, and `small.is_correct` with `small.solution`, and with no other output.
    A score whose name points to no output in particular goes with each.
    """
    outputs = {name: set(words(name)) - OUTPUT for name in names_with_role(columns, ColumnRole.OUTPUT)}
    shared = set.intersection(*outputs.values()) if outputs else set()
    marks = {name: its_words - shared for name, its_words in outputs.items()}
    scores = with_role(columns, ColumnRole.SCORE)
    names = [set(words(column.name)) for column in scores]
    chosen = []
    for column, own in zip(scores, names, strict=True):
        # The most words in common, and then the fewest left over.
        fits = {name: (len(mark & own), -len(mark - own)) for name, mark in marks.items() if mark & own}
        if fits:
            belongs = fits.get(output) == max(fits.values())
        else:  # Beside `correct_v2`, a bare `correct` is about the bare `answer`.
            belongs = not (marks.get(output) and own | marks[output] in names)
        if belongs:
            chosen.append(column)
    return chosen


def callable_of(scorer: Scorer, columns: list[Column]) -> Callable[[Datapoint], Any]:
    if scorer.source == Scorer.Source.BUILT_IN:
        return load(scorer.settings["key"], scorer.settings["column"], scorer.settings["model"]).bind()
    column = next(column for column in with_role(columns, ColumnRole.SCORE) if column.name == scorer.name)
    return lambda row: _existing_score(cell_text(dig(row.metadata, column.path)), column)


def _existing_score(text: str, column: Column) -> bool | float | str | None:
    if column.type is ValueType.TEXT:
        return (text.lower() if column.format == LOWER_CASE else text).strip() or None
    score = read_scalar(text, column)
    if score is None and is_given(text):
        raise EvaluatorError(
            f"{quoted(text)} is not {'a number' if column.type is ValueType.NUMBER else 'a yes or a no'}."
        )
    return score
