"""A judge that picks the better of two runs' outputs, asked in both orders."""

from typing import Any

import numpy as np
from django.db import transaction

from analysis.differences import Difference, decide, paired_difference
from analysis.intervals import SHARE, wilson
from analysis.pairing import PairBy
from core.errors import Refusal
from core.text import LONGEST_NAME, shorten, storable
from datasets.columns import cell_text
from datasets.importing import Import
from datasets.sent_rows import SentFeed, SentRow
from datasets.stored import Positions
from evaluators.choices import Choice
from evaluators.judges.definition import judge_from, judge_text
from evaluators.models import Language
from experiments.actions import set_caps
from experiments.comparing import Arm, Comparison
from experiments.generated_rows import rows_of_run
from experiments.models import Run
from experiments.planning import Plan, start_runs
from experiments.results import datapoints_at, with_outputs
from experiments.spending import Spending
from hive_sdk import Datapoint
from reviews.models import Duel

MOST_PAIRS = 10_000
USUAL_PAIRS = 200
LONGEST_CRITERION = 10_000
CRITERION = "Which output does what the task asks more correctly and more helpfully?"
FIRST, SECOND, TIE = "Output (a)", "Output (b)", "Tie"
BASE, NEW, NEITHER = "base", "new", "tie"
ORDERS = {"base first": (BASE, NEW), "new first": (NEW, BASE)}
_PLACES = {BASE: "{{ inputs.base }}", NEW: "{{ outputs }}"}


def start_duel(base: Run, new: Run, model: str, criterion: str, most: int, caps: Spending | None = None) -> Duel:
    """Without `caps`, its run begins paused on its estimate, as any with a judge does."""
    criterion = storable(criterion).strip() or CRITERION
    if not 1 <= most <= MOST_PAIRS or len(criterion) > LONGEST_CRITERION:
        raise Refusal(
            f"A judge takes from 1 to {MOST_PAIRS:,} pairs, and a criterion of up to {LONGEST_CRITERION:,} characters."
        )
    choices = [_choice(name, model, criterion) for name in ORDERS]
    pairing = Comparison(Arm(base), Arm(new)).pairing
    if pairing.by is PairBy.NOTHING or not len(paired := np.flatnonzero(pairing.is_paired)):
        raise Refusal("No rows of these runs pair, so there is nothing to choose between.")
    cases = np.sort(np.random.default_rng(0).permutation(paired)[:most])
    pairs = [
        (before, after)
        for before, after in zip(
            _rows(base, pairing.base.first[cases]), _rows(new, pairing.new.first[cases]), strict=True
        )
        if before and after
    ]
    rows = [_row(before, after) for before, after in pairs if cell_text(before.outputs) != cell_text(after.outputs)]
    if not rows:
        raise Refusal("In every pair the outputs are the same, or one is missing.")
    name = shorten(f"Pairwise: {new.name} against {base.name}", LONGEST_NAME - 10)
    with Import(new.project, SentFeed(name, iter([rows])), name, is_own=True) as importing:
        importing.write()
        with transaction.atomic():
            (run,) = start_runs(importing.publish(), Plan(choices=choices))
            for scorer in run.scorers.all():
                scorer.settings["renames"] = dict(
                    zip((FIRST, SECOND, TIE), (*ORDERS[scorer.name], NEITHER), strict=True)
                )
                scorer.save()
            if caps:
                set_caps(run, caps, start=True)
            counts = {"identical": len(pairs) - len(rows), "left_out": len(cases) - len(pairs), "paired": len(paired)}
            return Duel.objects.create(base=base, new=new, run=run, criterion=criterion, **counts)


def duel_report(duel: Duel) -> dict[str, Any]:
    """A win or a loss takes the same choice in both orders. Any other pair is a tie."""
    scores = {each.name: each.measure for each in rows_of_run(duel.run).metrics}
    first, second = (np.asarray(scores[name].values, object) for name in ORDERS)
    judged = np.isin(first, (BASE, NEW, NEITHER)) & np.isin(second, (BASE, NEW, NEITHER))
    first, second = first[judged], second[judged]
    # While it is under way, the identical pairs count in step with the others.
    same = np.zeros(round(duel.identical * len(first) / len(judged)))
    wins, losses = (np.append((first == side) & (second == side), same) for side in (NEW, BASE))
    net: Difference | None = paired_difference(losses, wins, wins - losses, SHARE)
    net = net and decide([net], [1])[0]
    return {
        "status": duel.run.status,
        "run": duel.run_id,
        "pairs": len(wins),
        "identical": len(same),
        "unjudged": int(np.count_nonzero(~judged)) + duel.left_out,
        "wins": _share(wins),
        "ties": _share(1 - wins - losses),
        "losses": _share(losses),
        "order_changed": _share(first != second),
        "net": net
        and {
            "difference": net.difference,
            "low": net.low,
            "high": net.high,
            "p_value": net.p_value,
            "verdict": net.verdict.value,
        },
    }


def _share(marks: Any) -> dict[str, Any]:
    count = int(np.count_nonzero(marks))
    figures = (count / len(marks), *wilson(count, len(marks))) if len(marks) else [None] * 3
    return {"count": count, **dict(zip(("share", "low", "high"), figures, strict=True))}


def _choice(name: str, model: str, criterion: str) -> Choice:
    first, second = (_PLACES[side] for side in ORDERS[name])
    prompt = (
        f"Two systems were given the same task. {criterion}\n"
        "Neither their order nor their length is a reason to prefer one.\n\n"
        f"<task>\n{{{{ inputs.task }}}}\n</task>\n\n"
        f"{FIRST}:\n<output>\n{first}\n</output>\n\n{SECOND}:\n<output>\n{second}\n</output>"
    )
    judge = judge_from({"model": model.strip(), "returns": "label", "labels": [FIRST, SECOND, TIE], "prompt": prompt})
    return Choice.written(name, Language.JUDGE, judge_text(judge))


def _rows(run: Run, positions: Positions) -> list[Datapoint | None]:
    """Each one's first trial. None where it has no output."""
    slots = (positions * run.trials).tolist()
    found = dict(with_outputs(run, datapoints_at(run, slots)))
    return [
        row if isinstance(row := found.get(slot), Datapoint) and row.outputs is not None else None for slot in slots
    ]


def _row(base: Datapoint, new: Datapoint) -> SentRow:
    task = next(iter(new.inputs.values())) if len(new.inputs) == 1 else new.inputs
    inputs = {"task": "" if task is None else task, BASE: base.outputs}
    return SentRow(
        inputs=inputs,
        outputs=cell_text(new.outputs, indent=2),
        ground_truth=new.ground_truth,
        metadata=dict(new.metadata),
    )
