"""A run in Hive, and its comparison with another."""

import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from hive_sdk.errors import HiveError
from hive_sdk.files import written_whole
from hive_sdk.patience import PATIENCE_SECONDS, WorkerWatch
from hive_sdk.progress import progress_bar
from hive_sdk.replies import ComparisonDetails, DifferenceReport, MetricReport, RunDetails, RunStatus

if TYPE_CHECKING:
    import pandas as pd

    from hive_sdk.connection import Connection

Conditions = str | Sequence[str]


class ComparisonOptions(TypedDict, total=False):
    pair_by: Literal["id", "inputs", "nothing"]
    where: Conditions
    group: str
    higher_is_better: str | Sequence[str]
    lower_is_better: str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Comparison:
    details: ComparisonDetails

    @property
    def metrics(self) -> dict[str, DifferenceReport]:
        return self.details["metrics"]

    @property
    def regressions(self) -> list[str]:
        """Why the new run should not pass a gate."""
        return self.details["regressions"]

    @property
    def url(self) -> str:
        return self.details["url"]

    def __repr__(self) -> str:
        return f"{self.details['text']}\n{self.url}"


class Run:
    """As it was when it was last fetched. `details` is the API's whole reply."""

    def __init__(self, connection: Connection, details: RunDetails) -> None:
        self._connection, self.details = connection, details

    @property
    def run_id(self) -> int:
        return self.details["run"]

    @property
    def dataset_id(self) -> int:
        return self.details["dataset_id"]

    @property
    def name(self) -> str:
        return self.details["name"]

    @property
    def status(self) -> RunStatus:
        return self.details["status"]

    @property
    def url(self) -> str:
        return self.details["url"]

    @property
    def summary(self) -> dict[str, MetricReport]:
        """By metric: its `mean`, its 95% interval from `low` to `high`, and `scored`, `skipped` and `errors`."""
        return self.details["metrics"]

    def __repr__(self) -> str:
        return f"{self.details['text']}\n{self.url}"

    def wait(self, timeout: float | None = None, *, quiet: bool = False, patience: float = PATIENCE_SECONDS) -> Run:
        """Until it has completed or stopped. `patience` is for how long Hive may be away, or have no worker."""
        began, workers = time.monotonic(), WorkerWatch(f"Run {self.run_id}", patience)
        with progress_bar("Scoring in Hive", self.details["rows"], " rows", hidden=quiet) as bar:
            while self._ask("GET", patience=patience).status in ("waiting", "running"):
                if timeout is not None and time.monotonic() - began > timeout:
                    raise TimeoutError(f"Run {self.run_id} is still {self.status}. {self.details['waiting_for'] or ''}")
                workers.check(self.details)
                bar.set_postfix_str(self.details["waiting_for"] or "", refresh=False)
                bar.update(self.details["rows_done"] - bar.n)
                time.sleep(min(1, 0.05 + (time.monotonic() - began) / 10))
            bar.set_postfix_str("", refresh=False)
            bar.update(self.details["rows_done"] - bar.n)
        return self

    def rows(self, where: Conditions = (), *, search: str = "", sort: str = "") -> Iterator[dict[str, Any]]:
        """Each with its `scores`. A condition is written like "f1_score < 0.5"."""
        return self._connection.pages(f"runs/{self.run_id}/rows", where=where, search=search, sort=sort, limit=1000)

    def export(self, path: str | PathLike[str], where: Conditions = ()) -> None:
        """As .csv, .xlsx, .jsonl or .parquet, by the path's ending."""
        target = Path(path)
        with written_whole(target) as file:
            self._connection.download(f"runs/{self.run_id}/export/{target.suffix[1:].lower()}", file, where=where)

    def to_pandas(self, where: Conditions = ()) -> pd.DataFrame:
        """A line for each row, with columns such as `inputs.question`, `outputs` and `scores.f1_score`."""
        import pandas as pd

        with tempfile.TemporaryFile() as file:
            self._connection.download(f"runs/{self.run_id}/export/jsonl", file, where=where)
            file.seek(0)
            return pd.DataFrame([dict(self._cells(json.loads(line))) for line in file])

    def compare(self, baseline: Run | int | str | None = None, **options: Unpack[ComparisonOptions]) -> Comparison:
        """With a run, its id, the newest other completed run of a name, or else the project's pinned baseline."""
        base = (
            baseline.run_id if isinstance(baseline, Run) else find_run(self._connection, baseline, self.run_id).run_id
        )
        return Comparison(self._connection.call("GET", "comparison", base=base, new=self.run_id, **options))

    def assert_no_regression(
        self, baseline: Run | int | str | None = None, **options: Unpack[ComparisonOptions]
    ) -> Comparison:
        """Raises AssertionError if a metric is clearly worse, or if this run has scored less than the baseline."""
        __tracebackhide__ = True  # For pytest.
        comparison = self.compare(baseline, **options)
        if comparison.regressions:
            raise AssertionError("\n".join([*comparison.regressions, "", repr(comparison)]))
        return comparison

    def rename(self, name: str) -> Run:
        return self._ask("PATCH", body={"name": name})

    def pin_as_baseline(self) -> Run:
        return self._ask("PATCH", body={"is_baseline": True})

    def cancel(self) -> Run:
        return self._ask("POST", "cancel")

    def delete(self) -> None:
        self._connection.call("DELETE", f"runs/{self.run_id}")

    def _ask(self, method: str, action: str = "", body: Any = None, patience: float | None = None) -> Run:
        self.details = self._connection.call(method, f"runs/{self.run_id}/{action}", body, patience=patience)
        return self

    def _cells(self, record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for part, value in record.items():
            if part == "outputs" and isinstance(value, dict) and list(value) == [self.details["output"]]:
                yield part, value[self.details["output"]]
            elif part != "outputs" and isinstance(value, dict):
                yield from ((f"{part}.{name}", cell) for name, cell in value.items())
            else:
                yield part, value


def find_run(connection: Connection, reference: int | str | None, beside: int | None = None) -> Run:
    """Looked for `beside` a run, a name means another one that has completed. None is the pinned baseline."""
    if reference is None:
        found, lacking = connection.pages("runs", is_baseline=True), "pinned baseline. Pin a run, or name one"
    elif isinstance(reference, int):
        return Run(connection, connection.call("GET", f"runs/{reference}"))
    else:
        if reference.isdecimal():  # As in the commands, it is an id if a run has it, and otherwise a name.
            try:
                return find_run(connection, int(reference))
            except HiveError as error:
                if error.code != "not_found":
                    raise
        status = "completed" if beside else None
        named = connection.pages("runs", name=reference, status=status, limit=2) if reference else ()
        found = (each for each in named if each["run"] != beside)
        lacking = f"{'other completed ' if beside else ''}run named {reference!r}"
    if details := next(found, None):
        return Run(connection, details)
    raise HiveError(f"This project has no {lacking}.", "not_found")
