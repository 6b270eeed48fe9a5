"""What a run's judges are likely to cost, and the cap that someone puts on it."""

from dataclasses import dataclass
from math import ceil, floor, log10
from statistics import fmean

from analysis.wording import dollars
from core.errors import Refusal
from core.text import counted
from datasets.evaluated_rows import evaluated_rows
from evaluators.judges.definition import parse_judge
from evaluators.judges.pricing import likely_price
from evaluators.judges.question import question_for
from evaluators.models import Provider
from experiments.models import Batch, Run, Scorer
from experiments.saving import errors_of
from hive_sdk import EvaluatorError

SAMPLE_ROWS = 100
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
    """None if no judge has rows left."""
    batches, found = list(run.batches.filter(provider_id__isnull=False)), Estimate()
    for batch in batches:
        if provider := Provider.objects.filter(id=batch.provider_id or 0).first():
            rows = errors_of(batch, batch.start, batch.stop).count() if batch.retry else batch.stop - batch.start
            prices = _sampled_prices(run, batch, provider)
            found.calls += rows
            found.cost += rows * fmean(price or 0 for price in prices)
            found.unpriced |= None in prices
            found.priced |= any(prices)
    return found if batches else None


def restart_form(run: Run) -> dict[str, object] | None:
    """What to suggest to someone who starts or resumes a run with judges."""
    if not (run.is_resumable and (likely := estimate(run))):
        return None
    return {"estimate": likely, "max_cost": likely.suggested_cap(run.cost), "max_calls": run.calls + likely.calls}


def _sampled_prices(run: Run, batch: Batch, provider: Provider) -> list[float | None]:
    """From rows spread over the batch, as logs often grow longer towards their end."""
    judge = parse_judge(Scorer.objects.get(id=batch.scorer_ids[0]).settings["text"])
    prices: list[float | None] = []
    positions = range(batch.start, batch.stop, ceil((batch.stop - batch.start) / SAMPLE_ROWS))
    for _, row in evaluated_rows(run.version, positions, run.output):
        try:
            question = question_for(judge, provider, row, run.output)
        except EvaluatorError:
            question = None
        prices.append(likely_price(provider, judge.model_name, question.prompt) if question else 0)
    if all(price == 0 for price in prices):  # No sampled row would be asked about, but others may be.
        return [likely_price(provider, judge.model_name, judge.prompt)]
    return prices
