"""Starting, changing and finding runs. Pages, commands and the API all come through here."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from core.errors import Refusal
from core.text import LONGEST_NAME, choices_hint, clean_name, listed, quoted, shorten, storable, unused_name
from datasets.columns import Column, ColumnRole, names_with_role
from datasets.models import Dataset, DatasetVersion, Upload
from datasets.parts import chosen_part
from datasets.rewrites import Copy
from datasets.selection import Selection
from datasets.tasks import queue_copy
from evaluators.catalog import pin
from evaluators.choices import Choice
from evaluators.judges.definition import parse_judge
from evaluators.judges.providers import find_provider
from evaluators.models import Provider
from experiments.models import Batch, Metric, Run, Scorer
from experiments.scorers import add_column, add_evaluator, choice_of, has_evaluator, score_columns_of
from experiments.spending import Spending
from hive_sdk.contract import Direction, Passing
from projects.models import Project

LARGEST_BATCH = 25_000


def check_plan(columns: list[Column], choices: Iterable[Choice]) -> list[Choice]:
    """Refuse a run that could not work, while it still costs nothing. Returns the choices, pinned."""
    if not any(names_with_role(columns, role) for role in (ColumnRole.OUTPUT, ColumnRole.SCORE)):
        raise Refusal(
            "There is nothing to evaluate: no column is an output or an existing score. "
            "Give one the role (in a command, --output COLUMN or --score COLUMN)."
        )
    return pin(choices, columns)


@transaction.atomic
def start_runs(
    version: DatasetVersion,
    choices: Iterable[Choice],
    name: str = "",
    outputs: Sequence[str] = (),
    *,
    selection: Selection | None = None,
    sample: int | None = None,
) -> list[Run]:
    """One run for each of these output columns, or for each that the version has. With judges, they begin paused.

    They take the rows of the `selection`, or all, or a random `sample` of that many of them.
    """
    dataset, pinned = version.dataset, check_plan(version.columns, choices)
    version = chosen_part(version, selection, sample)
    stored_outputs = names_with_role(version.columns, ColumnRole.OUTPUT)
    outputs = outputs or stored_outputs or [""]
    runs = []
    for output in outputs:
        run_name = clean_name(name) if name else str(dataset.name)
        if len(outputs if name else stored_outputs) > 1:
            run_name = clean_name(f"{shorten(run_name, LONGEST_NAME - 82)}: {shorten(output, 80)}")
        if not name:
            similar = dataset.project.runs.filter(name__startswith=run_name[: LONGEST_NAME // 2])
            run_name = unused_name(run_name, set(similar.values_list("name", flat=True)))
        run = Run.objects.create(project=dataset.project, version=version, name=run_name, output=output)
        added = [add_evaluator(run, choice) for choice in pinned]
        added += [[add_column(run, column)] for column in score_columns_of(output, version.columns)]
        _queue(run, _groups(added))
        runs.append(run)
    return runs


@transaction.atomic
def add_evaluators(run: Run, choices: Iterable[Choice]) -> None:
    """Score the run's rows with more evaluators. The scores that it has are not redone."""
    run, pinned = _locked(run), pin(choices, run.version.columns)
    if not pinned:
        raise Refusal("Tick at least one evaluator.")
    if present := [choice.name for choice in pinned if has_evaluator(run.scorers.all(), choice)]:
        raise Refusal(f"This run already has {listed(present)}.")
    _queue(run, _groups([add_evaluator(run, choice) for choice in pinned]))


def copy_evaluator(scorer: Scorer, run: Run) -> None:
    """Score a run with the very evaluator that another run has."""
    choice = choice_of(scorer)
    if not any(column.name == choice.column for column in run.version.columns):
        choice = replace(choice, column=None)  # Another file may have another name for it.
    add_evaluators(run, [choice])


@transaction.atomic
def retry_errors(run: Run) -> None:
    """Score again only the rows that failed. A judge is asked anew, rather than given its bad reply back."""
    run = _locked(run)
    if run.batches.exists():
        raise Refusal("Errors can be retried once the run has been through all of its rows.")
    failing = [
        scorer
        for scorer in run.scorers.all()
        if any(metric.summary and metric.summary["errors"] for metric in scorer.metrics.all())
    ]
    for scorer in failing:
        if scorer.source == Scorer.Source.JUDGE:
            _update_judge(scorer, asked_at=timezone.now().isoformat())
    if failing:
        _queue(run, [[scorer] for scorer in failing], retry=True)


def cancel_run(run: Run) -> None:
    _stop(Run.objects.filter(id=run.id), Run.State.CANCELLED, "")


def pause_run(run: Run, reason: str) -> None:
    _stop(Run.objects.filter(id=run.id), Run.State.PAUSED, storable(reason))


def fail_runs(runs: QuerySet[Run], reason: str) -> None:
    _stop(runs, Run.State.FAILED, storable(reason))


@transaction.atomic
def resume_run(run: Run, spending: Spending | None = None) -> None:
    """Also what starts a run with judges, once someone has seen what it may cost."""
    run = _locked(run)
    if not run.is_resumable:
        return
    if spending:
        run.max_cost, run.max_calls = spending.max_cost, spending.max_calls
    for batch in run.batches.filter(provider_id__isnull=False):
        scorer = run.scorers.get(id=batch.scorer_ids[0])
        _update_judge(scorer, fresh=scorer.settings["fresh"] or bool(spending and spending.fresh))
        run.batches.filter(id=batch.id).update(provider_id=scorer.settings["provider_id"])
    run.status, run.error, run.finished_at = Run.State.WAITING, "", None
    run.save()


def _update_judge(scorer: Scorer, **settings: object) -> None:
    """A run keeps its provider, unless that is gone, or its name now gives another key for the same address."""
    pinned = Provider.objects.filter(id=scorer.settings["provider_id"]).first()
    with suppress(Refusal):
        named = find_provider(parse_judge(scorer.settings["text"]).provider_name)
        if pinned is None or pinned.address == named.address:
            settings["provider_id"] = named.id
    scorer.settings |= settings
    scorer.save(update_fields=["settings"])


def copy_rows(run: Run, selection: Selection, name: str, into: Dataset | None, *, keeps_output: bool) -> Upload:
    """Into a new dataset, or an existing one. Scores from the file describe the output, and go with it."""
    own = [
        *score_columns_of(run.output, run.version.columns),
        *(each for each in run.version.columns if each.name == run.output),
    ]
    of_outputs = (ColumnRole.OUTPUT, ColumnRole.SCORE)
    columns = [each for each in run.version.columns if each.role not in of_outputs or (keeps_output and each in own)]
    if not columns:
        raise Refusal("Without the output, these rows would be empty.")
    description = f"Rows of {quoted(run.name)}" + (f" where {selection.words}" if selection.is_filtered else "")
    return queue_copy(run.version, selection.positions(), Copy(columns, description), name, into)


def rename_run(run: Run, name: str) -> Run:
    run.name = clean_name(name)
    run.save(update_fields=["name"])
    return run


@transaction.atomic
def set_baseline(run: Run, *, pinned: bool) -> None:
    """A project has one at most."""
    Project.objects.select_for_update(no_key=True).get(id=run.project_id)
    if pinned:
        Run.objects.filter(project_id=run.project_id, is_baseline=True).update(is_baseline=False)
    Run.objects.filter(id=run.id).update(is_baseline=pinned)


@transaction.atomic
def set_reading(run: Run, metric: Metric, direction: Direction, passing: Passing | None) -> None:
    """Which end of a metric is the good one, and what passes. No score changes."""
    if passing and passing[0] is not None and passing[1] is not None and passing[0] > passing[1]:
        raise Refusal("The passing range ends before it starts.")
    Run.objects.filter(id=run.id).update(revision=F("revision") + 1)
    Metric.objects.filter(id=metric.id).update(direction=direction or "", passing=passing)


def find_runs(project: Project, reference: str) -> QuerySet[Run]:
    """The run with this id, or else those with this name, newest first."""
    runs, name = project.runs.select_related("version__dataset").order_by("-id"), clean_name(reference)
    if name.isdecimal() and (numbered := runs.filter(id=int(name))).exists():
        return numbered
    if (named := runs.filter(name=name)).exists():
        return named
    hint = choices_hint(name, runs.values_list("name", flat=True)[:200])
    raise Refusal(f"The project {quoted(project.name)} has no run {quoted(name)}. {hint}")


def _locked(run: Run) -> Run:
    if current := Run.objects.select_for_update().filter(id=run.id).first():
        return current
    raise Refusal("This run has been deleted.")


def _groups(added: list[list[Scorer]]) -> list[list[Scorer]]:
    """Hive's own scorers go through the rows together. Each of a user's evaluators goes by itself."""
    own = [scorer for scorers in added for scorer in scorers if not scorer.is_users]
    return [group for group in (own, *(scorers for scorers in added if scorers[0].is_users)) if group]


def _queue(run: Run, groups: list[list[Scorer]], *, retry: bool = False) -> None:
    version, costs_money = run.version, False
    if not run.batches.exists():
        run.done = run.total = 0
    for group in groups:
        provider_id = group[0].settings.get("provider_id")
        size = version.rows if provider_id else LARGEST_BATCH
        shared = {"run": run, "scorer_ids": [scorer.id for scorer in group], "retry": retry, "provider_id": provider_id}
        Batch.objects.bulk_create(
            Batch(start=start, stop=min(start + size, version.rows), **shared) for start in range(0, version.rows, size)
        )
        run.total += version.rows
        costs_money |= bool(provider_id)
    if costs_money and not retry:
        run.status, run.error, run.finished_at = Run.State.PAUSED, "", None
    elif not run.is_active and not (run.status == Run.State.PAUSED and run.batches.filter(provider_id__isnull=False)):
        run.status, run.error, run.finished_at = Run.State.WAITING, "", None
    run.revision += 1
    run.save()


def _stop(runs: QuerySet[Run], status: Run.State, error: str) -> None:
    runs.filter(status__in=Run.ACTIVE).update(status=status, error=error, finished_at=timezone.now())
