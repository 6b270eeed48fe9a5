"""The job that calls models. There is one for each provider, so its limit on calls holds across workers."""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.wording import dollars
from core.errors import Refusal
from core.jobs import Interrupted, stopping
from core.outages import outage, outlasting_outages
from core.text import counted
from evaluators.judges.client import ProviderUnusable
from evaluators.judges.panel import ROWS_PER_LOOKUP, Budget, Panel, Verdict
from evaluators.models import Provider, Reply
from experiments.actions import fail_runs, pause_run
from experiments.models import Batch, Run, Scorer
from experiments.results import Made, slots_per_read
from experiments.saving import save_outcomes
from experiments.scorers import LATENCY, task_of
from experiments.scoring import rows_to_score
from hive_sdk import Datapoint
from hive_sdk.outcomes import OWN, Failure, Outcome, Value

CATCHING_UP_SECONDS = 0.5
SLICE_SECONDS = 8.0  # If other work is waiting for the same provider.


def batches_for(provider_id: int) -> QuerySet[Batch]:
    return Batch.objects.workable().filter(provider_id=provider_id)


def serve_provider(provider_id: int) -> None:
    batch = batches_for(provider_id).select_related("run__version").order_by("served_at", "id").first()
    if batch is None:
        return
    Batch.objects.filter(id=batch.id).update(served_at=timezone.now())
    if batch.run.is_live and batch.run.spending_day != (today := timezone.now().date()):
        earlier = Run.objects.filter(id=batch.run_id).exclude(spending_day=today)
        earlier.update(spending_day=today, cost=0, calls=0, unpriced_calls=0)
    try:
        provider = Provider.objects.filter(id=provider_id).first()
        if provider is None:
            raise ProviderUnusable("Its provider has been deleted. Add one of the same name, then resume.")
        for scorer in Scorer.objects.filter(id__in=batch.scorer_ids):
            _call(batch, scorer, provider)
    except ProviderUnusable as error:
        if batch.run.is_live:
            _pass_over(batch, Failure(str(error), whole=True), None)
        else:
            pause_run(batch.run, str(error))
    except Refusal as refusal:
        fail_runs(Run.objects.filter(id=batch.run_id), str(refusal))


def _call(batch: Batch, scorer: Scorer, provider: Provider) -> None:
    run, settings, began = batch.run, scorer.settings, time.monotonic()
    panel = Panel(
        task_of(scorer),
        provider,
        _rows(batch),
        project_id=run.project_id,
        fresh=settings["fresh"],
        asked_at=datetime.fromisoformat(settings["asked_at"]),
        is_of_traffic=run.is_live,
    )
    with panel:
        halt: Exception | None = None
        while not panel.is_done:
            try:
                if not halt:
                    _steer(panel, batch, began)
                _advance(panel, run)
                if not halt:
                    _save_settled(panel, batch, scorer)
            except Exception as error:
                if halt or not (isinstance(error, Interrupted | Refusal) or outage(error)):
                    raise
                halt = error  # The calls under way are paid for, so their replies are still kept.
                panel.close(at_once=True)
    if halt:
        raise halt
    if panel.obstacle:
        raise ProviderUnusable(panel.obstacle)
    if panel.capped and run.is_live:
        _pass_over(batch, None, "The monitor had reached its daily cap on judging.")
    elif panel.capped and run.batches.workable().filter(provider_id=None).exists():
        stopping.wait(CATCHING_UP_SECONDS)  # What has been paid for is scored first, to show whether to go on.
    elif panel.capped:
        pause_run(run, _cap_reached(Run.objects.filter(id=run.id).first() or run))


def _steer(panel: Panel, batch: Batch, began: float) -> None:
    current = Run.objects.filter(id=batch.run_id, status__in=Run.ACTIVE).first()
    if current is None or stopping.is_set():
        panel.close(at_once=True)
        return
    panel.budget = _budget(current)
    if time.monotonic() - began > SLICE_SECONDS and batches_for(panel.provider.id).exclude(id=batch.id).exists():
        panel.close(at_once=False)


def _pass_over(batch: Batch, value: Value, explanation: str | None) -> None:
    """A live run does not wait. If it did, it would spend each day on the day before's traffic."""
    stop = min(batch.limit, batch.start + slots_per_read(batch.run))
    outcomes = [(slot, value, explanation) for slot, _ in rows_to_score(batch, batch.start, stop, typed=False)]
    save_outcomes(batch, stop, {scorer: {OWN: outcomes} for scorer in Scorer.objects.filter(id__in=batch.scorer_ids)})


def _cap_reached(run: Run) -> str:
    if run.max_calls is not None and run.calls >= run.max_calls:
        return f"It has reached its cap of {counted(run.max_calls, 'call')}."
    return f"It has reached its cap of {dollars(run.max_cost)}, with {dollars(run.cost)} spent."


def _rows(batch: Batch) -> Iterator[tuple[int, Datapoint | Failure]]:
    step = 10 * ROWS_PER_LOOKUP if batch.retry else min(ROWS_PER_LOOKUP, slots_per_read(batch.run))
    for start in range(batch.start, batch.limit, step):
        yield from rows_to_score(batch, start, min(start + step, batch.limit), typed=True)


def _budget(run: Run) -> Budget:
    return Budget(
        dollars=None if run.max_cost is None else run.max_cost - run.cost,
        calls=None if run.max_calls is None else run.max_calls - run.calls,
    )


def _advance(panel: Panel, run: Run) -> None:
    """Replies are saved as they arrive, together with what they cost."""
    before = panel.charged
    if replies := panel.advance():
        # They are paid for. To give up while the database is away or full would pay again on every attempt.
        keep = partial(_keep, panel, run, replies, panel.charged - before)
        outlasting_outages(keep, "Replies are waiting to be saved", stopping)


@transaction.atomic
def _keep(panel: Panel, run: Run, replies: list[Reply], cost: float) -> None:
    if (first := replies[0]).id:  # From an attempt that failed, perhaps only after it had committed.
        if Reply.objects.filter(id=first.id, digest=first.digest, created_at=first.created_at).exists():
            return
        for reply in replies:
            reply.pk = None
    panel.keep(replies)
    Run.objects.filter(id=run.id).update(
        cost=F("cost") + cost,
        calls=F("calls") + len(replies),
        unpriced_calls=F("unpriced_calls") + sum(reply.cost is None for reply in replies),
    )


def _save_settled(panel: Panel, batch: Batch, scorer: Scorer) -> None:
    verdicts = panel.settled()
    is_last = panel.rows_ended and not panel.line
    if not (verdicts or (is_last and batch.start < batch.limit)):
        return
    stop = batch.limit if is_last else verdicts[-1].number + 1
    if batch.generates:
        save_outcomes(batch, stop, {scorer: _figures(verdicts)}, made=list(map(_made, verdicts)))
    else:
        outcomes = [verdict.outcome for verdict in verdicts if verdict.outcome]
        reply_ids = {verdict.number: verdict.reply.id for verdict in verdicts if verdict.reply}
        save_outcomes(batch, stop, {scorer: {OWN: outcomes}}, reply_ids)


def _made(verdict: Verdict) -> Made:
    reply_id = verdict.reply.id if verdict.reply else None
    if isinstance(verdict.value, Failure):
        return Made(verdict.number, error=verdict.value.reason, reply_id=reply_id)
    return Made(verdict.number, verdict.value, reply_id=reply_id, is_cut_off=verdict.is_cut_off)


def _figures(verdicts: list[Verdict]) -> dict[str, list[Outcome]]:
    """A cached reply has those of the call that made it, so the cache makes no prompt look quick or cheap."""
    by_key: dict[str, list[Outcome]] = defaultdict(list)
    for verdict in verdicts:
        if isinstance(verdict.value, Failure):
            by_key[OWN].append((verdict.number, Failure(verdict.value.reason, whole=True), None))
        elif reply := verdict.reply:
            figures = {
                LATENCY: reply.milliseconds,
                "input_tokens": reply.input_tokens,
                "output_tokens": reply.output_tokens,
                "cost": reply.cost,
            }
            for key, figure in figures.items():
                if figure is not None:
                    by_key[key].append((verdict.number, float(figure), None))
    return by_key
