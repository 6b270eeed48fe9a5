"""A project's datasets, evaluators and runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from hive_sdk.errors import HiveError
from hive_sdk.patience import PATIENCE_SECONDS
from hive_sdk.replies import DatasetReport, EvaluatorReport, TrialReport
from hive_sdk.rows import Columns, as_rows
from hive_sdk.runs import Conditions, Run, find_run

Dataset = DatasetReport | int | str  # As Hive gave it, its id, or its name.


class Client:
    """The address and the key come from HIVE_URL and HIVE_API_KEY, unless they are given.

    A key belongs to one project. Naming the `project` only checks that it is the one that you meant.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, project: str | None = None) -> None:
        from hive_sdk.connection import Connection  # Only now, as `requests` is slow to import.

        self.connection = Connection(url, api_key)
        own = self.request("GET", "project") if project else {}
        if project and project.strip().casefold() not in (own["name"].casefold(), own["slug"]):
            raise HiveError(f"This key is for the project {own['name']!r}, not {project!r}. Use a key of that project.")

    def request(self, method: str, route: str, body: Any = None, **query: Any) -> Any:
        """Any route of the API, as in `request("GET", "runs/7/summary", where="topic = billing")`."""
        return self.connection.call(method, route, body, **query)

    def datasets(self) -> Iterator[DatasetReport]:
        return self.connection.pages("datasets")

    def dataset(self, dataset: Dataset, version: int | None = None) -> DatasetReport:
        if isinstance(dataset, str):
            named = next(self.connection.pages("datasets", name=dataset), None) if dataset else None
            if not (named or dataset.isdecimal()):
                raise HiveError(f"This project has no dataset named {dataset!r}.", "not_found")
            return self.dataset(named["id"] if named else int(dataset), version)
        if not isinstance(dataset, int):
            return self.dataset(dataset["id"], version or dataset["version"])
        found: DatasetReport = self.request("GET", f"datasets/{dataset}", version=version)
        return found

    def create_dataset(self, name: str, rows: Iterable[Any], columns: Columns | None = None) -> DatasetReport:
        """An existing dataset of this name gets a new version, unless these are its rows already."""
        from hive_sdk.uploading import store_rows

        return store_rows(self.connection, as_rows(rows, columns), name, is_named=True, quiet=False)

    def upload_dataset(
        self, path: str | PathLike[str], name: str = "", roles: Mapping[str, str] | None = None, **reading: Any
    ) -> DatasetReport:
        """Any file that Hive reads. `roles` are by column, as in {"gold": "ground_truth"}, or else are guessed."""
        from hive_sdk.uploading import upload

        request = {"name": name, "roles": roles or {}, "reading": reading}
        with Path(path).open("rb") as file:
            return upload(self.connection, file, {"file_name": Path(path).name}, request, quiet=False)

    def rows(self, dataset: Dataset, where: Conditions = (), *, search: str = "") -> Iterator[dict[str, Any]]:
        found = self.dataset(dataset)
        route = f"datasets/{found['id']}/rows"
        return self.connection.pages(route, version=found["version"], where=where, search=search, limit=1000)

    def delete_dataset(self, dataset: Dataset) -> None:
        """With all its versions and runs."""
        self.request("DELETE", f"datasets/{self.dataset(dataset)['id']}")

    def evaluators(self) -> Iterator[EvaluatorReport]:
        return self.connection.pages("evaluators")

    def save_evaluator(
        self, text: str, name: str = "", language: Literal["python", "judge"] = "python"
    ) -> EvaluatorReport:
        """`text` is a whole .py or .toml file. A saved one of that name gets a new version, if its text differs."""
        saved: EvaluatorReport = self.request("POST", "evaluators", {"name": name, "language": language, "text": text})
        return saved

    def test_evaluator(self, name: str, rows: Iterable[Any], columns: Columns | None = None) -> TrialReport:
        """Score a few rows with a saved evaluator, without making a run."""
        tried: TrialReport = self.request("POST", "evaluators/test", {"name": name, "rows": as_rows(rows, columns)})
        return tried

    def delete_evaluator(self, name: str) -> None:
        if not (found := next((each for each in self.evaluators() if each["name"] == name), None)):
            raise HiveError(f"This project has no evaluator named {name!r}.", "not_found")
        self.request("DELETE", f"evaluators/{found['id']}")

    def runs(self, **filters: Any) -> Iterator[Run]:
        """Newest first. The filters are `name`, `dataset_id`, `status` and `is_baseline`."""
        return (Run(self.connection, details) for details in self.connection.pages("runs", **filters))

    def run(self, run: int | str) -> Run:
        """By its id, or the newest of a name."""
        return find_run(self.connection, run)

    def start_runs(self, dataset: Dataset, evaluators: Sequence[Any] = (), **options: Any) -> list[Run]:
        """In Hive: one for each logged output, or for each of the `prompts`. The options are those of the API."""
        from uuid import uuid4

        found = self.dataset(dataset)
        body = {"dataset_id": found["id"], "version": found["version"], "evaluators": evaluators, "request_id": uuid4()}
        started = self.connection.call("POST", "runs", body | options, patience=PATIENCE_SECONDS)
        return [Run(self.connection, details) for details in started["runs"]]

    def send_unsent(self) -> dict[Path, int | HiveError]:
        """For each file of results that `evaluate` has kept: how many were new to Hive, or why it is still kept."""
        from hive_sdk.outbox import send_unsent

        return {path: outcome for path, _, outcome in send_unsent(self.connection)}
