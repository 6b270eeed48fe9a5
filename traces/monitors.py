"""Making and changing monitors. Pages, the API and the HoneyHive routes all come through here."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Least

from analysis import filters
from core.errors import Refusal
from core.text import clean_name, quoted, storable, unused_name, without_count
from datasets.open.snapshots import frozen_of, snapshot
from datasets.selection import MOST_CONDITIONS
from evaluators.choices import Choice
from evaluators.models import EvaluatorVersion, Language
from experiments.actions import add_evaluators, ask_anew, locked
from experiments.models import Run, Scorer
from experiments.pinned import saved_evaluator
from experiments.spending import Spending
from projects.models import Project
from traces.models import Monitor
from traces.spans import OUTPUT
from traces.storing import traffic_of
from traces.windows import begun_since

DAILY_CAPS = Spending(max_cost=5, max_calls=10_000)  # Until someone chooses. The calls hold a model of unknown price.
MOST_MONITORS = 100


def monitors_of(project: Project) -> QuerySet[Monitor]:
    return Monitor.objects.filter(run__project=project).with_progress().select_related("run__project")


@transaction.atomic
def create_monitor(
    project: Project, name: str, conditions: Sequence[str], sampling: float, choices: Sequence[Choice], caps: Spending
) -> Monitor:
    """It begins with the spans that come next."""
    if monitors_of(project).count() >= MOST_MONITORS:
        raise Refusal(f"A project can have at most {MOST_MONITORS} monitors.")
    version = traffic_of(project).version
    fixed = {"source": Run.Source.TRAFFIC, "output": OUTPUT, "status": Run.State.RUNNING}
    run = Run.objects.create(project=project, version=version, slots=0, received=0, ready=0, **fixed)
    monitor = Monitor.objects.create(
        run=run, earliest=version.stop, latest=version.stop, traffic_revision=version.revision
    )
    change_monitor(monitor, name, conditions, sampling, caps)
    add_evaluators(run, choices)
    return monitor


@transaction.atomic
def change_monitor(monitor: Monitor, name: str, conditions: Sequence[str], sampling: float, caps: Spending) -> None:
    """For the spans that come next. A backfill applies it to the earlier ones."""
    if not 0 < sampling <= 1:
        raise Refusal("The share of traces to score is over 0%, and at most 100%.")
    texts = [text for text in dict.fromkeys(storable(each).strip() for each in conditions) if text]
    if len(texts) > MOST_CONDITIONS:
        raise Refusal(f"A filter can have at most {MOST_CONDITIONS} conditions.")
    try:
        list(map(filters.parse, texts))  # Their fields may be ones that no span has had yet.
    except filters.BadFilter as error:
        raise Refusal(str(error)) from error
    run, name = locked(monitor.run), clean_name(name)
    if monitors_of(run.project).filter(run__name=name).exclude(run=run).exists():
        raise Refusal(f"There is already a monitor named {quoted(name)}.")
    if (monitor.conditions, monitor.sampling) != (texts, sampling):
        Monitor.objects.filter(run=run).update(settings_start=F("latest"))
    monitor.run.name, monitor.conditions, monitor.sampling = name, texts, sampling
    Run.objects.filter(id=run.id).update(name=name, max_cost=caps.max_cost, max_calls=caps.max_calls)
    monitor.save(update_fields=["conditions", "sampling"])


def backfill(monitor: Monitor, since: datetime | None) -> None:
    """Match the stored spans again, and score whatever lacks a score: new rows, errors and skips."""
    numbers = frozen_of(begun_since(snapshot(traffic_of(monitor.run.project).version), since)).numbers
    with transaction.atomic():
        run = locked(monitor.run)
        monitor.refresh_from_db(fields=["latest"])
        start = min(int(numbers[0]), monitor.latest) if len(numbers) else monitor.latest
        Monitor.objects.filter(run=run).update(
            backfill_start=start,
            backfill_stop=monitor.latest,
            backfill_since=since,
            settings_start=Least("settings_start", start),
        )
        ask_anew(run.scorers.filter(is_retired=False))


@transaction.atomic
def retire(scorer: Scorer) -> None:
    """It keeps its scores, and gives up its name for its next version to take."""
    run = locked(scorer.run)
    for batch in [each for each in run.batches.all() if scorer.id in each.scorer_ids]:
        batch.delete()
        for each in run.scorers.filter(id__in=batch.scorer_ids):
            label = f"v{each.version}" if each.is_users else "retired"
            each.name = unused_name(f"{without_count(each.name)} {label}", [other.name for other in run.scorers.all()])
            each.is_retired = True
            each.save(update_fields=["name", "is_retired"])
    run.revision += 1
    run.save(update_fields=["revision"])


@transaction.atomic
def put_evaluators(monitor: Monitor, choices: Sequence[Choice]) -> None:
    """Add them, each in the place of any other version of it."""
    current, added = list(monitor.run.scorers.filter(is_retired=False, source__in=Language.values)), []
    for choice in choices:
        names = {choice.name_of(traits) for traits in choice.traits}
        versions = set(
            EvaluatorVersion.objects.filter(evaluator__versions=choice.version_id).values_list("id", flat=True)
        )
        # Another saved evaluator may once have had this name.
        earlier = [
            each
            for each in current
            if each.settings["version_id"] in versions or (each.name in names and not saved_evaluator(each))
        ]
        for scorer in earlier:
            if scorer.settings["text"] != choice.text:
                retire(scorer)
        # Alerts and people's labels know a metric by its name, so it keeps that if its evaluator was renamed.
        added.append(replace(choice, name=earlier[0].name) if len(earlier) == 1 else choice)
    add_evaluators(monitor.run, added)
