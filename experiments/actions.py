"""Starting, changing and finding runs. Pages, commands and the API all come through here."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.errors import Refusal
from core.text import LONGEST_NAME, choices_hint, clean_name, quoted, shorten, storable, unused_name
from datasets.columns import Column, ColumnRole, names_with_role
from datasets.models import DatasetVersion
from evaluators.catalog import Choice, pin
from experiments.models import Batch, Run, Scorer
from experiments.scorers import add_built_in, add_column, score_columns_of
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
    version: DatasetVersion, choices: Iterable[Choice], name: str = "", outputs: Sequence[str] = ()
) -> list[Run]:
    """One run for each of these output columns, or for each that the version has."""
    dataset, pinned = version.dataset, check_plan(version.columns, choices)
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
        scorers = [add_built_in(run, choice) for choice in pinned]
        scorers += [add_column(run, column) for column in score_columns_of(output, version.columns)]
        _queue(run, scorers)
        runs.append(run)
    return runs


@transaction.atomic
def add_evaluators(run: Run, choices: Iterable[Choice]) -> None:
    """Score the run's rows with more evaluators. The scores that it has are not redone."""
    run, pinned = _locked(run), pin(choices, run.version.columns)
    if not pinned:
        raise Refusal("Tick at least one evaluator.")
    if present := evaluator_keys(run) & {choice.key for choice in pinned}:
        raise Refusal(f"This run already has {', '.join(sorted(present))}.")
    if not run.batches.exists():
        run.done = run.total = 0
    _queue(run, [add_built_in(run, choice) for choice in pinned])


def evaluator_keys(run: Run) -> set[str]:
    return set(run.scorers.exclude(source=Scorer.Source.COLUMN).values_list("name", flat=True))


def cancel_run(run: Run) -> None:
    _stop(Run.objects.filter(id=run.id), Run.State.CANCELLED, "")


def fail_runs(runs: QuerySet[Run], reason: str) -> None:
    _stop(runs, Run.State.FAILED, storable(reason))


def resume_run(run: Run) -> None:
    Run.objects.filter(id=run.id, status__in=Run.RESUMABLE).update(status=Run.State.WAITING, error="", finished_at=None)


def rename_run(run: Run, name: str) -> Run:
    run.name = clean_name(name)
    run.save(update_fields=["name"])
    return run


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


def _queue(run: Run, scorers: list[Scorer]) -> None:
    version, ids = run.version, [scorer.id for scorer in scorers]
    if ids:
        starts = range(version.start, version.stop, LARGEST_BATCH)
        Batch.objects.bulk_create(
            Batch(run=run, scorer_ids=ids, start=start, stop=min(start + LARGEST_BATCH, version.stop))
            for start in starts
        )
        run.total += version.stop - version.start
    if not run.is_active:
        run.status, run.error, run.finished_at = Run.State.WAITING, "", None
    run.revision += 1
    run.save()


def _stop(runs: QuerySet[Run], status: Run.State, error: str) -> None:
    runs.filter(status__in=Run.ACTIVE).update(status=status, error=error, finished_at=timezone.now())
