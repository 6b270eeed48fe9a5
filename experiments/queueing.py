"""Turning a run's scorers into the batches that workers take."""

from itertools import pairwise

from django.db import transaction

from core.heartbeats import live_workers
from experiments.models import Batch, Run, Scorer

LARGEST_BATCH = 25_000
NEVER = 2**62


def groups_of(added: list[list[Scorer]]) -> list[list[Scorer]]:
    """Hive's own scorers go through the rows together. Each of a user's evaluators goes by itself."""
    own = [scorer for scorers in added for scorer in scorers if not scorer.is_users]
    return [group for group in (own, *(scorers for scorers in added if scorers[0].is_users)) if group]


def queue(run: Run, groups: list[list[Scorer]], *, retry: bool = False) -> None:
    """The run is new or locked. No call is made but those that someone has asked for."""
    if run.is_live:
        return _follow(run, groups)
    costs_money = False
    if not run.batches.exists():
        run.done = run.total = 0
    for group in groups:
        provider_id, generates = group[0].settings.get("provider_id"), group[0].source == Scorer.Source.GENERATION
        size = run.slots if provider_id else LARGEST_BATCH
        shared = {"scorer_ids": [scorer.id for scorer in group], "provider_id": provider_id, "generates": generates}
        Batch.objects.bulk_create(
            Batch(run=run, start=start, stop=min(start + size, run.slots), retry=retry, **shared)
            for start in range(0, run.slots, size)
        )
        run.total += run.slots
        run.ready = 0 if generates else run.ready
        costs_money |= bool(provider_id)
    if costs_money and not retry:
        run.status, run.error, run.finished_at = Run.State.PAUSED, "", None
    elif not run.is_active and (retry or not run.batches.filter(provider_id__isnull=False).exists()):
        run.status, run.error, run.finished_at = Run.State.WAITING, "", None
    run.revision += 1
    run.save()
    return None


def share_out(batch: Batch, most_parts: int) -> None:
    """Cut what remains of a slow batch into a part for each worker that has none. It keeps the first."""
    others = Batch.objects.workable().filter(provider_id=None, run=batch.run).exclude(id=batch.id)
    left = batch.limit - batch.start
    parts = min(most_parts, left, live_workers().count() - others.count())
    if parts < 2:
        return
    cuts = [*(batch.start + left * part // parts for part in range(1, parts)), batch.stop]
    with transaction.atomic():
        if Batch.objects.filter(id=batch.id, start=batch.start, stop=batch.stop).update(stop=cuts[0]):
            shared = {"run": batch.run, "scorer_ids": batch.scorer_ids, "retry": batch.retry}
            Batch.objects.bulk_create(Batch(start=start, stop=stop, **shared) for start, stop in pairwise(cuts))
            batch.stop = cuts[0]


def _follow(run: Run, groups: list[list[Scorer]]) -> None:
    """From now on. A live run's judges are held by its daily caps, and need nobody's word to start."""
    for group in groups:
        ids, provider_id = [scorer.id for scorer in group], group[0].settings.get("provider_id")
        run.batches.create(scorer_ids=ids, start=run.ready, stop=NEVER, provider_id=provider_id)
    run.revision += 1
    run.save()
