"""The shapes of what Hive answers, for the server that fills them and the client that reads them."""

from typing import Any, Literal, NotRequired, TypedDict

from hive_sdk.contract import Direction

RunStatus = Literal["waiting", "running", "completed", "paused", "cancelled", "failed"]


class LabelShare(TypedDict):
    label: str
    count: int
    share: float
    low: float | None
    high: float | None


class Summary(TypedDict):
    """`low` and `high` are the mean's 95% interval. A yes/no's mean is its share of yes."""

    mean: float | None
    low: float | None
    high: float | None
    standard_error: float | None
    scored: int
    skipped: int
    errors: int
    first_error: NotRequired[str | None]
    unscored_trials: NotRequired[int]  # In the rows that are scored on their other trials.
    labels: NotRequired[list[LabelShare]]  # The commonest first.


class MetricReport(Summary):
    kind: str | None
    direction: Direction


class RunReport(TypedDict):
    run: int
    name: str
    dataset: str
    dataset_id: int
    version: int
    part: str | None
    source: str
    output: str | None
    prompt: dict[str, Any] | None
    metadata: dict[str, Any]
    is_baseline: bool
    status: RunStatus
    waiting_for: str | None
    lacks_worker: bool  # Whether it waits for one, and none is running.
    error: str | None
    rows: int
    trials: int
    calls: int
    cost: float | None
    metrics: dict[str, MetricReport]


class CostEstimate(TypedDict):
    """For the calls that remain. `cost` is in US dollars, and null if a model's price is unknown."""

    calls: int
    cost: float | None


class RunDetails(RunReport):
    url: str
    uid: str
    rows_done: int
    results_missing: int
    program_version: str
    local_evaluators: dict[str, str]  # Each one's version.
    estimate: CostEstimate | None
    text: str


class ColumnReport(TypedDict):
    name: str
    role: str
    type: str


class DatasetReport(TypedDict):
    id: int
    dataset: str
    version: int
    source: str
    rows: int
    columns: list[ColumnReport]
    notes: list[str]


class UploadReport(TypedDict):
    id: int
    file_name: str
    size: int
    received: int
    chunk_bytes: int
    state: str
    share_read: float
    waiting_for: str | None
    lacks_worker: bool
    error: str | None
    dataset: DatasetReport | None  # What it became.


class EvaluatorReport(TypedDict):
    id: int
    name: str
    language: str
    version: int
    text: str


class TrialScore(TypedDict):
    """With neither a value nor an error, the row was skipped."""

    value: bool | float | str | None
    explanation: str | None
    error: str | None


class TrialRow(TypedDict):
    row: int
    scores: dict[str, TrialScore]


class TrialReport(TypedDict):
    rows: list[TrialRow]
    printed: str
    seconds: float


class BySide(TypedDict):
    base: int
    new: int


class DifferenceReport(TypedDict):
    """The new run's mean less the base's, over the paired rows, with its 95% interval."""

    direction: Direction
    label: str | None
    scored: int
    base: float | None
    new: float | None
    difference: float | None
    low: float | None
    high: float | None
    standard_error: float | None
    p_value: float | None
    adjusted_p_value: float | None
    detectable: float | None
    improved: int
    regressed: int
    verdict: Literal["better", "worse", "changed", "unclear"]
    errors: BySide
    skipped: BySide


class Mean(TypedDict):
    mean: float
    low: float | None
    high: float | None
    scored: int


class WeakSpot(TypedDict):
    """In a comparison, the means are of the changes."""

    metric: str
    where: list[str]
    rows: int
    inside: Mean
    outside: Mean


class ComparisonReport(TypedDict):
    base: int
    new: int
    paired_by: str
    paired: int
    only_in_base: int
    only_in_new: int
    inputs_changed: int
    ground_truth_changed: int
    metrics: dict[str, DifferenceReport]
    worse_in: list[WeakSpot]
    notes: list[str]
    regressions: list[str]


class ComparisonDetails(ComparisonReport):
    url: str
    text: str
