"""Pinning an evaluator or a column of scores to a run, and calling it again from that record."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Annotated, Any

import msgspec
from django.utils import timezone

import hive_sdk
from analysis.intervals import Interval
from core.errors import Refusal
from core.text import LONGEST_NAME, quoted, storable, unused_name, without_count
from datasets.columns import Column, ColumnRole, ValueType, cell_text, dig, names_with_role, with_role
from datasets.evaluated_rows import first_rows
from datasets.value_types import LOWER_CASE, PASS_OR_FAIL, ZERO_OR_ONE, is_given, read_scalar
from datasets.vocabulary import HARMS, NEGATIONS, OUTPUT, words
from evaluators.catalog import load
from evaluators.choices import Choice
from evaluators.judges.definition import parse_judge
from evaluators.judges.judge_task import JudgeTask
from evaluators.judges.providers import find_provider
from evaluators.judges.tasks import Task
from evaluators.judges.template import unknown_name, without_names_under
from evaluators.models import EvaluatorVersion, Language, Provider
from evaluators.traits import Traits
from experiments.models import Metric, Run, Scorer
from experiments.prompts import Prompt, PromptTask
from hive_sdk import Datapoint, EvaluatorError
from hive_sdk.built_in import BUILT_INS, BuiltIn
from hive_sdk.contract import Direction, Passing, Returns
from hive_sdk.outcomes import OWN, Kind

LATENCY = "latency_ms"
MOST_READ_ONCE = 4096  # Distinct cells of a column of scores, which mostly repeat.
_COLUMN_KINDS = {ValueType.BOOLEAN: Kind.BOOLEAN, ValueType.NUMBER: Kind.NUMBER, ValueType.TEXT: Kind.LABEL}


class LocalEvaluator(msgspec.Struct, forbid_unknown_fields=True):
    """One that a program runs by itself. A comparison warns if two runs have different versions of it."""

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_NAME)]
    version: Annotated[str, msgspec.Meta(max_length=40)] = ""
    direction: Direction = "higher"
    passing: Passing | None = None
    returns: Returns = None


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
    scorers = [scorer for scorer in scorers if not scorer.is_retired]
    if choice.language is None:
        return any(scorer.settings.get("key") == choice.name for scorer in scorers)
    return any(
        scorer.name.startswith(choice.name_of(choice.traits[0]))
        or (choice.version_id and scorer.settings["version_id"] == choice.version_id)  # It has been renamed since.
        for scorer in scorers
        if scorer.settings.get("text") == choice.text
    )


def _add(
    run: Run, name: str, traits: Traits | BuiltIn | LocalEvaluator, kinds: Mapping[str, str], **fields: Any
) -> Scorer:
    taken = dict(run.scorers.exclude(source=Scorer.Source.COLUMN).values_list("name", "version"))
    name, version = storable(name), fields.get("version", "")
    if fields["source"] in Language.values and version and taken.get(name, "") not in ("", version) and not run.is_live:
        name = f"{name} (v{version})"
    name = unused_name(name, taken)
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


def prompt_misfit(run: Run, prompt: str) -> str | None:
    """Why a judge's prompt cannot be filled from the rows of a run that is no monitor."""
    logged = "" if run.generates else run.output
    # Nothing can be known yet of what is inside an output that is still to be made.
    template = without_names_under(prompt, "outputs") if run.generates else prompt
    return unknown_name(template, first_rows(run.version, logged), logged)


def _judge_settings(run: Run, choice: Choice) -> dict[str, Any]:
    """A misspelt name is refused here, before any call is paid for."""
    judge = parse_judge(choice.text)
    # Traffic that is still to come may have it. There, a row that lacks a name is an error, and costs no call.
    if not run.is_live and (problem := prompt_misfit(run, judge.prompt)):
        raise Refusal(f"{choice.name}: {problem}")
    scale = judge.scale if judge.returns == "number" else None
    return {**_call_settings(judge.model, find_provider(judge.provider_name)), "scale": scale}


def _call_settings(model: str, provider: Provider) -> dict[str, Any]:
    return {"model": model, "provider_id": provider.id, "fresh": False, "asked_at": timezone.now().isoformat()}


def add_local(run: Run, local: LocalEvaluator) -> Scorer:
    if any(scorer.settings["name"] == local.name for scorer in run.scorers.filter(source=Scorer.Source.PROGRAM)):
        raise Refusal(f"Several evaluators are named {quoted(local.name)}. Give each a name of its own.")
    if local.passing and (ends := [end for end in local.passing if end is not None]) != sorted(ends):
        raise Refusal(f"The passing range of {quoted(local.name)} ends before it starts.")
    fields = {"source": Scorer.Source.PROGRAM, "version": storable(local.version), "settings": {"name": local.name}}
    return _add(run, local.name, local, {OWN: local.returns or ""}, **fields)


def add_question(run: Run, question_id: int, traits: Traits, scale: Interval | None) -> Scorer:
    settings = {"question_id": question_id, "scale": scale}
    return _add(run, traits.name, traits, {OWN: traits.returns or ""}, source=Scorer.Source.HUMAN, settings=settings)


def add_generation(run: Run, provider: Provider | None) -> Scorer:
    """A function's latency has no direction: a slower machine must not fail a gate."""
    traits = Traits("generation", direction="lower" if provider else None)
    settings = _call_settings(run.prompt["model"], provider) if run.prompt and provider else {}
    kinds = {OWN: "", LATENCY: Kind.NUMBER}
    return _add(run, traits.name, traits, kinds, source=Scorer.Source.GENERATION, settings=settings)


def task_of(scorer: Scorer) -> Task:
    """For one that calls a model."""
    run = scorer.run
    if scorer.source == Scorer.Source.JUDGE:
        return JudgeTask(
            parse_judge(scorer.settings["text"]),
            run.output,
            run.uid.hex if run.is_live else "",
            scorer.settings.get("renames"),
        )
    return PromptTask(msgspec.convert(run.prompt, Prompt), run.uid.hex if run.trials > 1 else "")


def add_column(run: Run, column: Column) -> Scorer:
    # Nothing says which end of a column of numbers is the good one.
    direction, name = "", set(words(column.name))
    if column.type is ValueType.BOOLEAN and column.format != ZERO_OR_ONE:
        is_harm = name & HARMS and not name & NEGATIONS and column.format != PASS_OR_FAIL
        direction = "lower" if is_harm else "higher"
    scorer = run.scorers.create(source=Scorer.Source.COLUMN, name=column.name, direction=direction)
    scorer.metrics.create(key=OWN, kind=_COLUMN_KINDS[column.type], direction=direction)
    return scorer


def written_as(scorer: Scorer) -> str:
    """For scores from a file: their column's format."""
    columns = with_role(scorer.run.version.columns, ColumnRole.SCORE) if scorer.source == Scorer.Source.COLUMN else []
    return next((column.format for column in columns if column.name == scorer.name), "")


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
    read = lru_cache(MOST_READ_ONCE)(partial(_existing_score, column=column))
    return lambda row: read(cell_text(dig(row.metadata, column.path)))


def _existing_score(text: str, column: Column) -> bool | float | str | None:
    if column.type is ValueType.TEXT:
        return (text.lower() if column.format == LOWER_CASE else text).strip() or None
    score = read_scalar(text, column)
    if score is None and is_given(text):
        raise EvaluatorError(
            f"{quoted(text)} is not {'a number' if column.type is ValueType.NUMBER else 'a yes or a no'}."
        )
    return score
