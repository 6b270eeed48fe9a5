import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from core.errors import Refusal
from core.outages import outlasting_outages
from core.pool import StandbyWorkers
from core.text import choices_hint, clean_name, quoted, storable
from datasets.actions import current_version, visible_datasets
from datasets.columns import ColumnRole, names_with_role, same_name
from datasets.commands import WHERE_HELP, FileCommand, is_address
from datasets.models import DatasetVersion
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from evaluators.catalog import SAVED, latest_versions, typed_choice
from evaluators.choices import Choice
from evaluators.judges.definition import parse_judge
from evaluators.judges.pricing import likely_price
from evaluators.judges.providers import find_provider
from evaluators.models import Language
from experiments.actions import cancel_run, resume_run
from experiments.jobs import work_on
from experiments.metrics import with_metrics
from experiments.models import Run
from experiments.planning import Plan, check_plan, start_runs
from experiments.run_report import run_report
from experiments.spending import Spending, estimate
from experiments.terminal import report_text
from hive_sdk.progress import progress_bar
from projects.actions import find_project

POLL_SECONDS = 0.05
NOT_COMPLETED = 1


class Command(FileCommand):
    help = "Score a file or a stored dataset, and print the figures."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="SOURCE", help="a file, a stored dataset's name, or a database's URL")
        parser.add_argument(
            "-e",
            "--evaluator",
            action="append",
            default=[],
            help="a built-in's key (KEY:COLUMN picks the text to compare with), a saved evaluator's name, "
            "a .py file or a .toml judge; may repeat",
        )
        parser.add_argument("--name", default="", help="the run's name")
        parser.add_argument("--where", action="append", default=[], metavar="CONDITION", help=WHERE_HELP)
        parser.add_argument("--sample", type=int, metavar="N", help="only this many rows, drawn at random")
        parser.add_argument("--no-wait", action="store_true", help="leave the scoring to a server's workers")
        parser.add_argument(
            "--embedding-model", metavar="MODEL", help="a hub name or a folder, for the embedding built-ins"
        )
        judges = parser.add_argument_group("judges", "A run pauses at a cap, and can be resumed on its page.")
        judges.add_argument("--max-cost", type=float, metavar="DOLLARS", help="for each run")
        judges.add_argument("--max-calls", type=int, metavar="N", help="for each run")
        judges.add_argument("--fresh", action="store_true", help="ask again, even where a reply is cached")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        spending = Spending(options["max_cost"], options["max_calls"], options["fresh"])
        if options["sample"] is not None and options["sample"] < 1:
            raise Refusal("--sample takes a number of rows, from 1 up.")
        choices = self._choices(options)
        options["name"] = options["name"] and clean_name(options["name"])
        with StandbyWorkers() as standby:
            judges = any(choice.language is Language.JUDGE for choice in choices)

            def ensure_workers(size: int) -> bool:
                """Only workers call models, which is how a provider's limit holds."""
                return options["no_wait"] or standby.ensure(size, at_least=int(judges))

            path = Path(options["source"])
            is_new = is_address(options["source"]) or (path.exists() and not path.is_dir())
            runs = (
                self._from_source(choices, options, ensure_workers) if is_new else self._from_stored(choices, options)
            )
            for run in runs:
                if likely := estimate(run):
                    self.say(f"Judging {quoted(run.name)} will take {likely}")
                    resume_run(run, spending)
            if not options["no_wait"]:
                self._wait(list(_again(runs)), lambda: ensure_workers(runs[0].version.size))
            reports = list(map(run_report, with_metrics(_again(runs))))
            if len(reports) < len(runs):
                raise Refusal("The run was deleted before it finished.")
            if options["json"]:
                self.print_json(reports if len(reports) > 1 else reports[0])
            else:
                self.stdout.write("\n\n".join(map(report_text, reports)))
        if any(report["status"] in Run.RESUMABLE for report in reports):
            sys.exit(NOT_COMPLETED)

    def _choices(self, options: dict[str, Any]) -> list[Choice]:
        project, model = find_project(options["project"]), options["embedding_model"]
        if model and Path(model).is_dir():  # A worker has another working folder.
            model = str(Path(model).resolve())
        choices = [replace(typed_choice(project, typed), model=model) for typed in options["evaluator"]]
        for choice in choices:
            if choice.language is None and latest_versions(project).filter(evaluator__name=choice.name).exists():
                self.say(f"{choice.name} is the built-in. For this project's own, write -e {SAVED}{choice.name}.")
            if choice.language is Language.JUDGE and options["max_cost"] is not None and options["max_calls"] is None:
                judge = parse_judge(choice.text)
                if likely_price(find_provider(judge.provider_name), judge.model_name, "") is None:
                    raise Refusal(f"Hive does not know the price of {judge.model}, so cap it with --max-calls.")
        return choices

    def _from_source(
        self, choices: list[Choice], options: dict[str, Any], ensure_workers: Callable[[int], bool]
    ) -> list[Run]:
        with self.source_feed(options) as feed:
            check_plan(feed.mapping, choices)
            ensure_workers(feed.reader.source.size)  # They start up while the file is read.
            with self.project_to_write(options["project"]) as project, self.imported(project, feed, None) as version:
                return _start(version, choices, options, [])

    def _from_stored(self, choices: list[Choice], options: dict[str, Any]) -> list[Run]:
        version, outputs = _stored_version(options["project"], options["source"]), []
        for typed, role in self.typed_roles(options):
            names = names_with_role(version.columns, role)
            if not (name := same_name(typed, names)):
                raise Refusal(
                    f"The stored dataset {quoted(options['source'])} has no {role.label.lower()} column "
                    f"{quoted(typed)}. {choices_hint(typed, names)} Roles are changed on the dataset's page."
                )
            if role is ColumnRole.OUTPUT and name not in outputs:
                outputs.append(name)
        for note in version.notes:
            self.say(note)
        return _start(version, choices, options, outputs)

    def _wait(self, runs: list[Run], ensure_workers: Callable[[], bool]) -> None:
        def look() -> list[Run]:
            if ensure_workers():  # Also if the server that was doing the work stops.
                time.sleep(POLL_SECONDS)
            else:
                work_on(next(run for run in runs if run.is_active))
            return list(_again(runs))

        try:
            with progress_bar("Scoring", sum(run.total for run in runs), " rows") as bar:
                while any(run.is_active for run in runs):
                    runs = outlasting_outages(look, "The run will go on when the database is back")
                    bar.update(sum(run.done for run in runs) - bar.n)
        except KeyboardInterrupt:
            for run in runs:
                cancel_run(run)
            self.say("The scores so far are kept, and the run can be resumed on its page.")
            raise


def _start(version: DatasetVersion, choices: list[Choice], options: dict[str, Any], outputs: list[str]) -> list[Run]:
    selection = Selection(VersionRows(version), options["where"]) if options["where"] else None
    plan = Plan(choices=choices, name=options["name"], outputs=outputs, selection=selection, sample=options["sample"])
    return start_runs(version, plan)


def _again(runs: list[Run]) -> QuerySet[Run]:
    return Run.objects.filter(id__in=[run.id for run in runs]).order_by("id")


def _stored_version(project_name: str, source: str) -> DatasetVersion:
    project = find_project(project_name)
    datasets = {str(dataset.name): dataset for dataset in visible_datasets(project)} if project else {}
    if dataset := datasets.get(storable(source)):
        return current_version(dataset)
    hint = f" {choices_hint(source, datasets)}" if datasets else ""
    raise Refusal(f"There is no file or stored dataset named “{storable(source)}”.{hint}")
