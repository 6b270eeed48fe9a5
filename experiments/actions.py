"""Changing and finding runs. Pages, commands and the API all come through here."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from core.errors import Refusal
from core.text import choices_hint, clean_name, counted, listed, quoted, storable
from datasets.columns import ColumnRole
from datasets.models import Dataset, Upload
from datasets.open.snapshots import columns_in_use
from datasets.rewrites import Copy
from datasets.selection import Selection
from datasets.tasks import queue_copy
from evaluators.catalog import pin
from evaluators.choices import Choice
from evaluators.judges.providers import find_provider
from evaluators.models import Provider
from experiments.metrics import summaries
from experiments.models import Metric, Run, Score, Scorer
from experiments.queueing import groups_of, queue
from experiments.results import columns_of
from experiments.scorers import add_evaluator, choice_of, has_evaluator, score_columns_of, task_of
from experiments.spending import Spending, estimate
from hive_sdk.contract import Direction, Passing
from projects.models import Project


@transaction.atomic
def add_evaluators(run: Run, choices: Iterable[Choice]) -> None:
    """Score the run's rows with more evaluators. The scores that it has are not redone."""
    run, pinned = locked(run), pin(choices, None if run.is_live else columns_of(run))
    if not pinned:
        raise Refusal("Tick at least one evaluator.")
    if present := [choice.name for choice in pinned if has_evaluator(run.scorers.all(), choice)]:
        raise Refusal(f"This run already has {listed(present)}.")
    added = [add_evaluator(run, choice) for choice in pinned]
    queue(run, added if run.is_live else groups_of(added))


def copy_evaluator(scorer: Scorer, run: Run) -> None:
    """Score a run with the very evaluator that another run has."""
    choice = choice_of(scorer)
    if not any(column.name == choice.column for column in run.version.columns):
        choice = replace(choice, column=None)  # Another file may have another name for it.
    add_evaluators(run, [choice])


@transaction.atomic
def retry_errors(run: Run) -> None:
    """Score again only the rows that failed. A model is asked anew, rather than given its bad reply back."""
    run = locked(run)
    if run.batches.exists():
        raise Refusal("Errors can be retried once the run has been through all of its rows.")
    ask_anew(failing := retriable(run))
    if failing:
        queue(run, [[scorer] for scorer in failing], retry=True)


def ask_anew(scorers: Iterable[Scorer]) -> None:
    for scorer in scorers:
        if "provider_id" in scorer.settings:
            _update_calls(scorer, asked_at=timezone.now().isoformat())


def retriable(run: Run) -> list[Scorer]:
    """Those that have failed somewhere, and that Hive can call again. Only its program can redo a missing output."""
    without_output = failed_calls(run) if run.trials == 1 else 0
    return [
        scorer
        for scorer in run.scorers.all()
        if (scorer.is_portable or "provider_id" in scorer.settings)
        and any(
            metric.summary and (metric.summary["errors"] > without_output or metric.summary.get("unscored_trials"))
            for metric in scorer.metrics.all()
        )
    ]


def failed_calls(run: Run) -> int:
    """The rows on which a program's function gave no output."""
    if run.source != Run.Source.FUNCTION:
        return 0
    calls = (scorer for scorer in run.scorers.all() if scorer.source == Scorer.Source.GENERATION)
    return max((each.summary["errors"] for scorer in calls for each in scorer.metrics.all() if each.summary), default=0)


def finish_run(run_id: int) -> None:
    """If nothing remains to be done."""
    scored = Run.objects.filter(id=run_id, status__in=Run.ACTIVE, received=F("slots"))
    if run := scored.filter(batches=None).first():
        # Summarizing first means that whoever sees "completed" finds the figures and the frame ready.
        run.status = Run.State.COMPLETED
        summaries(run)
        scored.filter(revision=run.revision).update(status=run.status, finished_at=timezone.now())


def cancel_run(run: Run) -> None:
    _stop(Run.objects.filter(id=run.id), Run.State.CANCELLED, "")


def pause_run(run: Run, reason: str) -> None:
    _stop(Run.objects.filter(id=run.id), Run.State.PAUSED, storable(reason))


def fail_runs(runs: QuerySet[Run], reason: str) -> None:
    _stop(runs, Run.State.FAILED, storable(reason))


@transaction.atomic
def resume_run(run: Run, spending: Spending | None = None) -> None:
    """Also what starts a run that calls a model, once someone has seen what it may cost."""
    run = locked(run)
    if not run.is_resumable:
        return
    if spending:
        run.max_cost, run.max_calls = spending.max_cost, spending.max_calls
    for batch in run.batches.filter(provider_id__isnull=False):
        scorer = run.scorers.get(id=batch.scorer_ids[0])
        _update_calls(scorer, fresh=scorer.settings["fresh"] or bool(spending and spending.fresh))
        run.batches.filter(id=batch.id).update(provider_id=scorer.settings["provider_id"])
    run.status, run.error, run.finished_at = Run.State.WAITING, "", None
    run.save()


@transaction.atomic
def set_caps(run: Run, spending: Spending, *, start: bool) -> None:
    """For callers who are not shown the estimate first. A cap in dollars cannot hold back a model of unknown price."""
    if spending.max_cost is not None and spending.max_calls is None and (likely := estimate(run)) and likely.unpriced:
        raise Refusal("Hive does not know the price of a model that this run calls, so cap its calls, with max_calls.")
    Run.objects.filter(id=run.id).update(max_cost=spending.max_cost, max_calls=spending.max_calls)
    for scorer in Scorer.objects.filter(run=run) if spending.fresh and not start else ():
        if "provider_id" in scorer.settings:
            _update_calls(scorer, fresh=True)
    if start:
        resume_run(run, spending)


def _update_calls(scorer: Scorer, **settings: object) -> None:
    """A run keeps its provider, unless that is gone, or its name now gives another key for the same address."""
    pinned = Provider.objects.filter(id=scorer.settings["provider_id"]).first()
    with suppress(Refusal):
        named = find_provider(task_of(scorer).provider_name)
        if pinned is None or pinned.address == named.address:
            settings["provider_id"] = named.id
    scorer.settings |= settings
    scorer.save(update_fields=["settings"])


def copy_rows(run: Run, selection: Selection, name: str, into: Dataset | None, *, keeps_output: bool) -> Upload:
    """Into a new dataset, or an existing one. Scores from the file describe the output, and go with it."""
    its = columns_in_use(run.version, selection.positions()) if run.is_live else columns_of(run)
    own = [*score_columns_of(run.output, its), *(each for each in its if each.name == run.output)]
    of_outputs = (ColumnRole.OUTPUT, ColumnRole.SCORE)
    columns = [each for each in its if each.role not in of_outputs or (keeps_output and each in own)]
    if not columns:
        raise Refusal("Without the output, these rows would be empty.")
    description = f"Rows of {quoted(run.name)}" + (f" where {selection.words}" if selection.is_filtered else "")
    copy = Copy(columns, description, run.id if run.generates and keeps_output else None)
    return queue_copy(run.version, selection.positions(), copy, name, into)


def rename_run(run: Run, name: str) -> Run:
    run.name = clean_name(name)
    run.save(update_fields=["name"])
    return run


def set_baseline(run: Run, *, pinned: bool) -> None:
    """A project has one at most."""
    if pinned and run.status == Run.State.COMPLETED:
        evaluated = [each for named, each in summaries(run) if named.metric.scorer.source != Scorer.Source.GENERATION]
        if (failed := next((each for each in evaluated if each["errors"]), None)) and not any(
            each["scored"] for each in evaluated
        ):
            raise Refusal(f"{quoted(run.name)} has no score, so it cannot be a baseline. {failed['first_error']}")
    with transaction.atomic():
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


def locked(run: Run) -> Run:
    if current := Run.objects.select_for_update().filter(id=run.id).first():
        return current
    raise Refusal("This run has been deleted.")


def _stop(runs: QuerySet[Run], status: Run.State, error: str) -> None:
    runs.filter(status__in=Run.ACTIVE).update(status=status, error=error, finished_at=timezone.now())


def labels_at_stake(run: Run) -> list[str]:
    """For the question before it is deleted: no machine can make these again."""
    count = Score.objects.filter(
        metric__in=Metric.objects.filter(scorer__run=run, scorer__source=Scorer.Source.HUMAN)
    ).count()
    return [f"{counted(count, 'label')} that people gave, and its queues"] if count else []
