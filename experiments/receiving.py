"""Taking in the results that a program sends, each once however often it is sent."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any

import msgspec
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from msgspec import Meta

from core.bulk import select_tuples
from core.errors import Refusal
from core.text import DEEPEST_NESTING, choices_hint, counted, quoted
from datasets.columns import depth_of
from experiments.actions import locked
from experiments.models import SILENCE, Result, Run, Scorer
from experiments.queueing import queue
from experiments.results import Made, no_output, results_at, store_results
from experiments.saving import MOST_METRICS, TOO_MANY_KEYS, Outcomes, delete_redone, record_changes, write_scores
from experiments.scorers import LATENCY
from hive_sdk.outcomes import OWN, Failure, Outcome, from_json, interpret

READY_STEP = 50_000
REOPEN_STEP = 5000


class SentResult(msgspec.Struct, forbid_unknown_fields=True):
    """One trial of one row. Both are counted from 1."""

    row: Annotated[int, Meta(ge=1)]
    trial: Annotated[int, Meta(ge=1)] = 1
    output: Annotated[Any, Meta(description="What the function returned.")] = None
    error: Annotated[str | None, Meta(description="Why the function failed.")] = None
    latency_ms: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    trace_id: (
        Annotated[str, Meta(pattern="^[0-9a-f]{32}$", max_length=32, description="The trace of this call.")] | None
    ) = None
    scores: Annotated[
        dict[str, Any],
        Meta(description='By evaluator: what it returned. Under one of its keys, {"error": CAUSE} is an error.'),
    ] = {}
    errors: Annotated[dict[str, str], Meta(description="By evaluator: why it failed.")] = {}


@transaction.atomic
def receive(run: Run, sent: list[SentResult], *, is_last: bool = False, replaces: bool = False) -> int:
    """How many were new. They are kept even if the run has stopped, since they may have been paid for."""
    run = locked(run)
    if run.heard_at is None:
        raise Refusal("This run was not made for a program, so it takes no results.")
    by_slot = {_slot(run, result): result for result in reversed(sent)}
    known = {slot for (slot,) in select_tuples(results_at(run, list(by_slot)), ["number"])} if by_slot else set()
    new = sorted((each for each in by_slot.items() if replaces or each[0] not in known), key=lambda each: each[0])
    changes: dict[str, Any] = {"heard_at": timezone.now() - (SILENCE if is_last else timedelta())}
    if run.status == Run.State.CANCELLED and run.error:
        changes |= {"status": Run.State.RUNNING, "error": "", "finished_at": None}
    if new:
        made = [replace(_made(run, slot, result), trace_id=result.trace_id) for slot, result in new]
        outcomes, received = _outcomes(run, new, made), F("received") + len(by_slot.keys() - known)
        if replaces:
            delete_redone(run, outcomes, made)
        changes |= store_results(run.id, made)
        changed = write_scores(run, outcomes, new[0][0], new[-1][0] + 1)
        changes |= {"revision": F("revision") + 1, "received": received, "ready": _ready(run)}
        record_changes(run.id, run.revision + 1, changed)
    Run.objects.filter(id=run.id).update(**changes)
    return len(new)


@transaction.atomic
def reopen_failures(run: Run) -> None:
    """Hive's own evaluators keep their errors there until the new outputs come, and then retry them."""
    run = locked(run)
    failed = Result.objects.filter(run=run, error__isnull=False).order_by("number").values_list("number", flat=True)
    if run.heard_at is None or not (slots := list(failed)):
        return
    sent = list(run.scorers.filter(source__in=(Scorer.Source.PROGRAM, Scorer.Source.GENERATION)))
    for start in range(0, len(slots), REOPEN_STEP):
        some = slots[start : start + REOPEN_STEP]
        delete_redone(
            run, {scorer: {OWN: [(slot, None, None) for slot in some]} for scorer in sent}, list(map(Made, some))
        )
    run.received, run.ready, run.heard_at = run.received - len(slots), min(run.ready, slots[0]), timezone.now()
    queue(run, [[scorer] for scorer in run.scorers.all() if scorer.is_portable], retry=True)
    record_changes(run.id, run.revision, {scorer: [(0, run.version.rows)] for scorer in sent})


def _slot(run: Run, result: SentResult) -> int:
    if result.row > run.version.rows or result.trial > run.trials:
        has = f"{counted(run.version.rows, 'row')} and {counted(run.trials, 'trial')} of each"
        raise Refusal(f"This run has {has}, so there is no trial {result.trial} of row {result.row}.")
    return (result.row - 1) * run.trials + result.trial - 1


def _made(run: Run, slot: int, result: SentResult) -> Made:
    if not run.generates and not (result.output is None and result.error is None):
        raise Refusal("This run scores a logged output, so its results hold only scores.")
    if type(result.output) in (dict, list) and depth_of(result.output) > DEEPEST_NESTING:
        return Made(slot, error=f"The output is nested more than {DEEPEST_NESTING} levels deep.")
    return Made(slot, result.output) if result.error is None else Made(slot, error=result.error or "unknown")


def _outcomes(run: Run, new: list[tuple[int, SentResult]], made: list[Made]) -> Outcomes:
    scorers = {each.settings["name"]: each for each in run.scorers.filter(source=Scorer.Source.PROGRAM)}
    for name in {name for _, result in new for name in (*result.scores, *result.errors)} - scorers.keys():
        raise Refusal(f"This run's program has no evaluator named {quoted(name)}. {choices_hint(name, scorers)}")
    outcomes = {scorer: _of_evaluator(name, scorer, new, made) for name, scorer in scorers.items()}
    for scorer in run.scorers.filter(source=Scorer.Source.GENERATION):
        outcomes[scorer] = {
            OWN: [(each.slot, Failure(each.error, whole=True), None) for each in made if each.error],
            LATENCY: [
                (slot, result.latency_ms, None) for (slot, result), its in zip(new, made, strict=True) if not its.error
            ],
        }
    return outcomes


def _of_evaluator(
    name: str, scorer: Scorer, new: list[tuple[int, SentResult]], made: list[Made]
) -> dict[str, list[Outcome]]:
    by_key: dict[str, list[Outcome]] = defaultdict(list)
    own, keys = by_key[OWN], set(scorer.metrics.values_list("key", flat=True))
    for (slot, result), its in zip(new, made, strict=True):
        returned = result.scores.get(name)
        if its.error:
            own.append((slot, no_output(its.error), None))
        elif name in result.errors:
            own.append((slot, Failure(result.errors[name], whole=True), None))
        elif type(returned) in (bool, float):
            own.append((slot, returned, None))
        else:
            found = interpret(from_json(returned))
            # Refusing the request would strand the results that came with this one.
            if len(with_its := keys | found.keys()) > MOST_METRICS or max(map(len, found)) > MOST_METRICS:
                own.append((slot, Failure(f"{name} {TOO_MANY_KEYS}", whole=True), None))
                continue
            keys = with_its
            for key, (value, explanation) in found.items():
                by_key[key].append((slot, value, explanation))
    return by_key


def _ready(run: Run) -> int:
    """The first slot that has no result."""
    ready, results = run.ready, Result.objects.filter(run=run)
    while results.filter(number=ready).exists():
        following = results.filter(number__gte=ready, number__lt=ready + READY_STEP).order_by("number")
        slots = select_tuples(following, ["number"])
        ready = next((slot for slot, (found,) in enumerate(slots, ready) if found != slot), ready + len(slots))
    return ready
