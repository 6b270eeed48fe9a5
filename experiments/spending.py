"""What a run's prompt and judges are likely to cost, and the cap that someone puts on it."""

from dataclasses import dataclass
from math import ceil, floor, log10
from statistics import fmean

from analysis.wording import dollars
from core.errors import Refusal
from core.text import counted
from evaluators.judges.pricing import BYTES_PER_TOKEN, USUAL_REPLY_TOKENS, likely_price
from evaluators.models import Provider
from experiments.models import Batch, Run
from experiments.results import datapoints_at, read_results
from experiments.saving import failed_slots
from experiments.scorers import task_of
from hive_sdk import EvaluatorError

SAMPLE_ROWS = 100
USUAL_OUTPUT = "x" * (BYTES_PER_TOKEN * USUAL_REPLY_TOKENS)  # In place of one that is still to be made.
BAD_CAP = "A cap is a number from zero up."


@dataclass(frozen=True)
class Spending:
    """Caps on the whole run, or None for none, and whether to pass over the cache."""

    max_cost: float | None = None
    max_calls: int | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        if any(cap is not None and not 0 <= cap < 1e12 for cap in (self.max_cost, self.max_calls)):
            raise Refusal(BAD_CAP)


@dataclass
class Estimate:
    """For the work that remains."""

    calls: int = 0
    cost: float = 0
    priced: bool = False
    unpriced: bool = False

    def __str__(self) -> str:
        calls = f"up to {counted(self.calls, 'call')}"
        if not self.priced:
            return f"{calls}, at a price that Hive does not know."
        rest = ", not counting those to a model of unknown price" if self.unpriced else ""
        return f"{calls}, for about {dollars(self.cost)}{rest}."

    def suggested_cap(self, spent: float) -> str:
        """Twice the estimate, rounded up: replies may be longer than it supposes."""
        cap = max(0.01, spent + 2 * self.cost)
        digits = min(2, max(0, 1 - floor(log10(cap))))
        return f"{ceil(cap * 10**digits) / 10**digits:.{digits}f}"


def known_cost(run: Run) -> float | None:
    return None if run.unpriced_calls else run.cost


def spent(run: Run) -> str:
    cost = known_cost(run)
    return f"{counted(run.calls, 'call')}, {'cost unknown' if cost is None else dollars(cost)}"


def estimate(run: Run) -> Estimate | None:
    """None if it has no call left to make."""
    batches, found = list(run.batches.filter(provider_id__isnull=False)), Estimate()
    for batch in batches:
        if provider := Provider.objects.filter(id=batch.provider_id or 0).first():
            rows = len(failed_slots(batch, batch.start, batch.stop)) if batch.retry else batch.stop - batch.start
            prices = _sampled_prices(run, batch, provider)
            found.calls += rows
            found.cost += rows * fmean(price or 0 for price in prices)
            found.unpriced |= None in prices
            found.priced |= any(prices)
    return found if batches else None


def suggested_caps(estimates: list[Estimate], cost: float = 0, calls: int = 0) -> dict[str, object]:
    """For each of several runs, or for one that has already spent so much."""
    return {
        "is_priced": any(each.priced for each in estimates),
        "is_unpriced": any(each.unpriced for each in estimates),
        "max_cost": max(estimates, key=lambda each: each.cost).suggested_cap(cost),
        "max_calls": calls + max(each.calls for each in estimates),
    }


def restart_form(run: Run) -> dict[str, object] | None:
    """What to suggest to someone who starts or resumes a run that calls a model."""
    if not (run.is_resumable and (likely := estimate(run))):
        return None
    return {"estimate": likely, **suggested_caps([likely], run.cost, run.calls)}


def _sampled_prices(run: Run, batch: Batch, provider: Provider) -> list[float | None]:
    """From rows spread over the batch, as logs often grow longer towards their end."""
    task, prices = task_of(run.scorers.get(id=batch.scorer_ids[0])), list[float | None]()
    rows = datapoints_at(run, range(batch.start, batch.stop, ceil((batch.stop - batch.start) / SAMPLE_ROWS)))
    made = read_results(run, [slot for slot, _ in rows]) if run.generates else {}
    for slot, row in rows:
        if run.generates and not batch.generates:
            row.outputs = made[slot].output if slot in made else USUAL_OUTPUT
        try:
            question = task.question(slot, row)
        except EvaluatorError:
            question = None
        prices.append(likely_price(provider, task.model_name, question.text) if question else 0)
    if all(price == 0 for price in prices):  # No sampled row would be asked about, but others may be.
        return [likely_price(provider, task.model_name, USUAL_OUTPUT)]
    return prices
