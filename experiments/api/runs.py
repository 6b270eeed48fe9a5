"""Starting, finding and changing runs."""

from dataclasses import replace
from typing import Annotated, Any, TypedDict
from uuid import UUID

import msgspec
from django.db import transaction
from msgspec import UNSET, Meta, UnsetType
from rest_framework.exceptions import NotFound

from core.errors import Refusal
from core.purging import delete_on_record
from core.text import choices_hint, clean_name, quoted
from datasets.api.datasets import Version, version_in
from datasets.api.reading import Filter, selected
from datasets.columns import ColumnRole, names_with_role, same_name
from datasets.models import DatasetVersion
from datasets.row_sets import VersionRows
from evaluators.catalog import named_choice
from evaluators.choices import Choice
from experiments import actions
from experiments.launching import launch
from experiments.metrics import named_metrics, with_metrics
from experiments.models import Run, Scorer
from experiments.notes import run_notes
from experiments.planning import Plan, Program
from experiments.progress import rows_done
from experiments.prompts import MOST_PROMPTS, Prompt
from experiments.run_report import run_report
from experiments.scorers import LocalEvaluator
from experiments.spending import Spending, estimate
from experiments.terminal import report_text
from hive_sdk.contract import Direction, Passing
from hive_sdk.experiment import MOST_TRIALS
from hive_sdk.replies import CostEstimate, RunDetails, RunStatus
from projects.api import Name, Number, Page, Paging, ProjectApi, Strict, endpoint
from projects.models import Project

MOST_EVALUATORS = 200


class BuiltInChoice(Strict):
    name: Name
    column: Annotated[str, Meta(description="The one that holds the text to compare with.")] | None = None
    model: Annotated[Name, Meta(description="For those that embed text.")] | None = None


Evaluators = Annotated[
    list[str | BuiltInChoice],
    Meta(max_length=MOST_EVALUATORS, description="Built-ins and saved evaluators, by name.", examples=[["f1_score"]]),
]


class Caps(Strict):
    """For each run as a whole. It pauses at a cap."""

    max_cost: Annotated[float, Meta(ge=0, description="In US dollars.")] | None = None
    max_calls: Annotated[int, Meta(ge=0)] | None = None
    fresh: Annotated[bool, Meta(description="Ask again, even where a reply is cached.")] = False

    @property
    def spending(self) -> Spending:
        return Spending(self.max_cost, self.max_calls, self.fresh)


class ProgramPlan(Strict):
    """Your own code will send the results."""

    has_function: Annotated[bool, Meta(description="Whether it sends outputs too, and not just scores.")] = True
    evaluators: Annotated[list[LocalEvaluator], Meta(max_length=MOST_EVALUATORS)] = []
    version: Annotated[
        str, Meta(max_length=40, description="Of your code and its settings, to check before resuming.")
    ] = ""


class NewRuns(Filter, kw_only=True):
    """One run for each of the `outputs` or `prompts`, or for a `program`. By default, one for each logged output."""

    dataset_id: Number
    version: Version = None
    name: Name = ""
    evaluators: Evaluators = []
    outputs: list[str] = []
    prompts: Annotated[list[Prompt], Meta(max_length=MOST_PROMPTS)] = []
    program: ProgramPlan | None = None
    trials: Annotated[int, Meta(ge=1, le=MOST_TRIALS)] = 1
    sample: Annotated[Number, Meta(description="Only so many of the rows, drawn at random.")] | None = None
    metadata: dict[str, Any] = {}
    caps: Caps = msgspec.field(default_factory=Caps)
    start: Annotated[bool, Meta(description="If false, a run that calls a model waits, with its `estimate`.")] = True
    request_id: Annotated[UUID, Meta(description="Sending the same one again gives the runs that it made.")] | None = (
        None
    )


class MoreEvaluators(Strict):
    evaluators: Evaluators
    caps: Caps | None = None
    start: bool = True


class Resumption(Strict):
    caps: Annotated[Caps, Meta(description="The run keeps its own, unless these are given.")] | None = None


class RunSearch(Paging):
    name: Name = ""
    dataset_id: Number | None = None
    status: RunStatus | None = None
    is_baseline: bool | None = None


class RunChange(Strict):
    name: Name | None = None
    is_baseline: bool | None = None


class MetricChange(Strict):
    metric: str
    direction: Direction | UnsetType = UNSET
    passing: Passing | UnsetType | None = UNSET


class StartedRuns(TypedDict):
    runs: list[RunDetails]


class RunApi(ProjectApi):
    def run(self, run_id: int) -> Run:
        if run := with_metrics(self.project.runs.filter(id=run_id)).first():
            return run
        raise NotFound(f"This key's project has no run {run_id}.")

    def details(self, run: Run) -> RunDetails:
        report, local = run_report(run), (each for each in run.scorers.all() if each.source == Scorer.Source.PROGRAM)
        likely = estimate(run) if run.is_resumable else None
        return {
            **report,
            "url": self.request.build_absolute_uri(run.get_absolute_url()),
            "uid": run.uid.hex,
            "program_version": run.program_version,
            "rows_done": run.version.rows if run.status == Run.State.COMPLETED else rows_done(run),
            "results_missing": run.slots - run.received,
            "local_evaluators": {each.settings["name"]: each.version for each in local},
            "estimate": CostEstimate(calls=likely.calls, cost=None if likely.unpriced else likely.cost)
            if likely
            else None,
            "text": report_text(report, run_notes(run)),
        }


def _choices(project: Project, given: list[str | BuiltInChoice]) -> list[Choice]:
    return [
        named_choice(project, each)
        if isinstance(each, str)
        else replace(named_choice(project, each.name), column=each.column, model=each.model)
        for each in given
    ]


def _output(version: DatasetVersion, typed: str) -> str:
    if name := same_name(typed, names := names_with_role(version.columns, ColumnRole.OUTPUT)):
        return name
    raise Refusal(f"The dataset has no output column {quoted(typed)}. {choices_hint(typed, names)}")


class Runs(RunApi):
    @endpoint("list_runs")
    def get(self, query: RunSearch) -> Page[RunDetails]:
        """Newest first."""
        wanted = {
            "name": query.name and clean_name(query.name),
            "version__dataset_id": query.dataset_id,
            "status": query.status,
            "is_baseline": query.is_baseline,
        }
        runs = self.project.runs.filter(**{field: value for field, value in wanted.items() if value not in (None, "")})
        return self.newest_first(with_metrics(runs), query, self.details)

    @endpoint("start_runs", 201, {"dataset_id": 1, "evaluators": ["f1_score"]})
    def post(self, body: NewRuns) -> StartedRuns:
        version, spending = version_in(self.project, body.dataset_id, body.version), body.caps.spending
        plan = Plan(
            choices=_choices(self.project, body.evaluators),
            name=body.name,
            outputs=list(dict.fromkeys(_output(version, typed) for typed in body.outputs)),
            prompts=body.prompts,
            program=Program(body.program.has_function, body.program.evaluators, body.program.version)
            if body.program
            else None,
            trials=body.trials,
            metadata=body.metadata,
            selection=selected(VersionRows(version), body) if body.where or body.search else None,
            sample=body.sample,
            request_id=body.request_id,
        )
        return {"runs": [self.details(self.run(run.id)) for run in launch(version, plan, spending, start=body.start)]}


class OneRun(RunApi):
    @endpoint("get_run")
    def get(self, run_id: int) -> RunDetails:
        return self.details(self.run(run_id))

    @endpoint("change_run")
    def patch(self, run_id: int, body: RunChange) -> RunDetails:
        run = self.run(run_id)
        name = None if body.name is None else clean_name(body.name)  # So that neither change is made alone.
        if body.is_baseline is not None:
            actions.set_baseline(run, pinned=body.is_baseline)
        if name is not None:
            actions.rename_run(run, name)
        return self.details(self.run(run_id))

    @endpoint("delete_run")
    def delete(self, run_id: int) -> None:
        run = self.run(run_id)
        delete_on_record(run, f"the run {quoted(run.name)}")


class Cancel(RunApi):
    @endpoint("cancel_run")
    def post(self, run_id: int) -> RunDetails:
        actions.cancel_run(self.run(run_id))
        return self.details(self.run(run_id))


class Resume(RunApi):
    @endpoint("resume_run")
    def post(self, run_id: int, body: Resumption) -> RunDetails:
        """Also starts one that waits with its estimate."""
        run = self.run(run_id)
        if body.caps:
            actions.set_caps(run, body.caps.spending, start=True)
        else:
            actions.resume_run(run)
        return self.details(self.run(run_id))


class Retry(RunApi):
    @endpoint("retry_errors")
    def post(self, run_id: int) -> RunDetails:
        """Hive's own calls and evaluators go again through the rows that they failed on."""
        actions.retry_errors(self.run(run_id))
        return self.details(self.run(run_id))


class RunEvaluators(RunApi):
    @endpoint("add_evaluators")
    def post(self, run_id: int, body: MoreEvaluators) -> RunDetails:
        run, choices = self.run(run_id), _choices(self.project, body.evaluators)
        spending = body.caps.spending if body.caps else Spending(run.max_cost, run.max_calls)
        with transaction.atomic():
            was_stopped = run.is_resumable
            actions.add_evaluators(run, choices)
            actions.set_caps(run, spending, start=body.start and not was_stopped)
        return self.details(self.run(run_id))


class RunMetrics(RunApi):
    @endpoint("change_metric")
    def patch(self, run_id: int, body: MetricChange) -> RunDetails:
        """Which end of it is the good one, and what passes. No score changes."""
        run = self.run(run_id)
        if not (named := (metrics := {each.name: each for each in named_metrics(run)}).get(body.metric)):
            raise Refusal(f"This run has no metric {quoted(body.metric)}. {choices_hint(body.metric, metrics)}")
        direction = named.direction if body.direction is UNSET else body.direction
        actions.set_reading(
            run, named.metric, direction, named.metric.passing if body.passing is UNSET else body.passing
        )
        return self.details(self.run(run_id))
