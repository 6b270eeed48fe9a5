"""The scoring job for judges. There is one job for each provider, so its limit on calls holds across workers."""

import time
from collections.abc import Iterator
from datetime import datetime

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.wording import dollars
from core.errors import Refusal
from core.jobs import Interrupted, stopping
from core.text import counted
from evaluators.judges.client import ProviderUnusable
from evaluators.judges.definition import parse_judge
from evaluators.judges.panel import ROWS_PER_LOOKUP, Budget, Panel
from evaluators.models import Provider
from experiments.actions import fail_runs, pause_run
from experiments.models import Batch, Run, Scorer
from experiments.saving import save_outcomes
from experiments.scoring import rows_to_score
from hive_sdk import Datapoint
from hive_sdk.outcomes import OWN

SLICE_SECONDS = 8.0  # If another run is waiting for the same provider.


def batches_for(provider_id: int) -> QuerySet[Batch]:
    return Batch.objects.filter(provider_id=provider_id, run__status__in=Run.ACTIVE)


def serve_provider(provider_id: int) -> None:
    batch = batches_for(provider_id).select_related("run__version").order_by("served_at", "id").first()
    if batch is None:
        return
    Batch.objects.filter(id=batch.id).update(served_at=timezone.now())
    try:
        provider = Provider.objects.filter(id=provider_id).first()
        if provider is None:
            raise ProviderUnusable("Its judge's provider has been deleted. Add one of the same name, then resume.")
        for scorer in Scorer.objects.filter(id__in=batch.scorer_ids):
            _judge(batch, scorer, provider)
    except ProviderUnusable as error:
        pause_run(batch.run, str(error))
    except Refusal as refusal:
        fail_runs(Run.objects.filter(id=batch.run_id), str(refusal))


def _judge(batch: Batch, scorer: Scorer, provider: Provider) -> None:
    run, settings, began = batch.run, scorer.settings, time.monotonic()
    panel = Panel(
        parse_judge(settings["text"]),
        provider,
        _rows(batch),
        project_id=run.project_id,
        output_name=run.output,
        fresh=settings["fresh"],
        asked_at=datetime.fromisoformat(settings["asked_at"]),
    )
    with panel:
        halt: Exception | None = None
        while not panel.is_done:
            current = Run.objects.filter(id=run.id, status__in=Run.ACTIVE).first()
            if current is None or halt or stopping.is_set():
                panel.close(at_once=True)
            else:
                panel.budget = _budget(current)
                if time.monotonic() - began > SLICE_SECONDS and batches_for(provider.id).exclude(id=batch.id).exists():
                    panel.close(at_once=False)
            _advance(panel, run)
            try:
                if not halt:
                    _save_settled(panel, batch, scorer)
            except (Interrupted, Refusal) as error:
                halt = error  # The calls under way are paid for, so their replies are still kept.
    if halt:
        raise halt
    if panel.obstacle:
        raise ProviderUnusable(panel.obstacle)
    if panel.capped:
        pause_run(run, _cap_reached(Run.objects.filter(id=run.id).first() or run))


def _cap_reached(run: Run) -> str:
    if run.max_calls is not None and run.calls >= run.max_calls:
        return f"It has reached its cap of {counted(run.max_calls, 'call')}."
    return f"It has reached its cap of {dollars(run.max_cost)}, with {dollars(run.cost)} spent."


def _rows(batch: Batch) -> Iterator[tuple[int, Datapoint]]:
    step = 10 * ROWS_PER_LOOKUP if batch.retry else ROWS_PER_LOOKUP
    for start in range(batch.start, batch.stop, step):
        yield from rows_to_score(batch, start, min(start + step, batch.stop), typed=True)


def _budget(run: Run) -> Budget:
    return Budget(
        dollars=None if run.max_cost is None else run.max_cost - run.cost,
        calls=None if run.max_calls is None else run.max_calls - run.calls,
    )


def _advance(panel: Panel, run: Run) -> None:
    """Replies are saved as they arrive, together with what they cost."""
    before = panel.charged
    if replies := panel.advance():
        with transaction.atomic():
            panel.keep(replies)
            Run.objects.filter(id=run.id).update(
                cost=F("cost") + (panel.charged - before),
                calls=F("calls") + len(replies),
                unpriced_calls=F("unpriced_calls") + sum(reply.cost is None for reply in replies),
            )


def _save_settled(panel: Panel, batch: Batch, scorer: Scorer) -> None:
    verdicts = panel.settled()
    is_last = panel.rows_ended and not panel.line
    if verdicts or (is_last and batch.start < batch.stop):
        outcomes = [verdict.outcome for verdict in verdicts if verdict.outcome]
        reply_ids = {verdict.number: verdict.reply.id for verdict in verdicts if verdict.reply}
        save_outcomes(batch, batch.stop if is_last else verdicts[-1].number + 1, {scorer: {OWN: outcomes}}, reply_ids)
