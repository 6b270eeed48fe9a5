"""The API's routes for evaluators."""

from dataclasses import asdict
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from core.errors import Refusal
from core.purging import delete_on_record
from core.text import choices_hint, listed, quoted, storable
from datasets.api.datasets import version_in
from datasets.columns import ColumnRole, names_with_role
from datasets.sent_rows import SentRow
from evaluators.actions import save_evaluator, save_upload
from evaluators.catalog import latest_versions
from evaluators.choices import Choice, clean_text
from evaluators.library import templates
from evaluators.models import EvaluatorVersion, Language
from evaluators.samples import RowSource
from evaluators.trials import MOST_ROWS, Draft, Trial
from hive_sdk import Datapoint
from hive_sdk.built_in import BUILT_INS
from hive_sdk.outcomes import Failure, Value
from hive_sdk.replies import EvaluatorReport, TrialReport, TrialScore
from hive_sdk.rows import by_column
from projects.api import Name, Number, Page, Paging, ProjectApi, Strict, endpoint

Text = Annotated[
    str,
    Meta(description="The whole .py or .toml file.", examples=["def short(outputs):\n    return len(outputs) < 200"]),
]


class EvaluatorSearch(Paging):
    name: Name = ""


class NewEvaluator(Strict, kw_only=True):
    name: Annotated[Name, Meta(description="For Python, the function's unless it is given.")] = ""
    language: Language = Language.PYTHON
    text: Text


class EvaluatorChange(Strict):
    base: Annotated[
        Number, Meta(description="The version that you began from. If there is a later one, nothing is saved.")
    ]
    name: Name | None = None
    text: Text | None = None


class TrialRequest(Strict):
    """A saved evaluator by its `name`, or a draft's `text`; on these `rows`, or on a sample of a dataset."""

    name: Name = ""
    language: Language = Language.PYTHON
    text: Text = ""
    rows: list[SentRow] = []
    dataset_id: Number | None = None
    output: Annotated[str, Meta(description="The dataset's output column, if it has several.")] = ""
    sample: Number = 10
    fresh: Annotated[bool, Meta(description="Ask a judge again, even where a reply is cached.")] = False


class Catalog(TypedDict):
    built_ins: list[dict[str, Any]]
    templates: list[dict[str, Any]]


def evaluator_report(version: EvaluatorVersion) -> EvaluatorReport:
    evaluator = version.evaluator
    return {
        "id": evaluator.id,
        "name": evaluator.name,
        "language": evaluator.language,
        "version": version.number,
        "text": version.text,
    }


class Evaluators(ProjectApi):
    @endpoint("list_evaluators")
    def get(self, query: EvaluatorSearch) -> Page[EvaluatorReport]:
        """The latest version of each that is saved."""
        versions = latest_versions(self.project)
        named = versions.filter(evaluator__name=storable(query.name)) if query.name else versions
        return self.newest_first(named, query, evaluator_report)

    @endpoint("save_evaluator", 201)
    def post(self, body: NewEvaluator) -> EvaluatorReport:
        """With the name of a saved one, it is that one's next version, unless its text is the same."""
        if body.language is Language.JUDGE and not body.name:
            raise Refusal("A judge needs a `name`.")
        return evaluator_report(save_upload(self.project, None, Choice.written(body.name, body.language, body.text)))


class OneEvaluator(ProjectApi):
    @endpoint("get_evaluator")
    def get(self, evaluator_id: int) -> EvaluatorReport:
        return evaluator_report(latest_versions(self.project).get(evaluator_id=evaluator_id))

    @endpoint("change_evaluator")
    def patch(self, evaluator_id: int, body: EvaluatorChange) -> EvaluatorReport:
        latest = latest_versions(self.project).get(evaluator_id=evaluator_id)
        evaluator, text = latest.evaluator, latest.text if body.text is None else body.text
        choice = Choice.written(body.name or evaluator.name, Language(evaluator.language), text, latest.id)
        save_evaluator(self.project, None, choice, evaluator, body.base)
        return evaluator_report(latest_versions(self.project).get(evaluator_id=evaluator_id))

    @endpoint("delete_evaluator")
    def delete(self, evaluator_id: int) -> None:
        """Runs keep their scores, and their own copy of it."""
        evaluator = self.project.evaluators.get(id=evaluator_id)
        delete_on_record(evaluator, f"the evaluator {quoted(evaluator.name)}")


class Versions(ProjectApi):
    @endpoint("list_evaluator_versions")
    def get(self, evaluator_id: int, query: Paging) -> Page[EvaluatorReport]:
        return self.newest_first(self.project.evaluators.get(id=evaluator_id).versions.all(), query, evaluator_report)


class Library(ProjectApi):
    @endpoint("get_library")
    def get(self) -> Catalog:
        """The built-ins, which a run takes by name, and the templates, which can be saved as they are."""
        shown = ("name", "description", "direction", "needs_ground_truth")
        return {
            "built_ins": [{key: getattr(each, key) for key in shown} for each in BUILT_INS.values()],
            "templates": list(map(asdict, templates().values())),
        }


class Test(ProjectApi):
    @endpoint("test_evaluator", example={"name": "short", "rows": [{"outputs": "Paris"}]})
    def post(self, body: TrialRequest) -> TrialReport:
        """Scores up to 100 rows with Python, or 10 with a judge. Nothing is stored but a judge's replies."""
        draft = self._draft(body)
        if bool(body.rows) == bool(body.dataset_id):
            raise Refusal("Give either `rows` or a `dataset_id`.")
        if (len(body.rows) or body.sample) > MOST_ROWS[draft.language]:
            raise Refusal(f"A test takes at most {MOST_ROWS[draft.language]} rows. Start a run for more.")
        if not body.dataset_id:
            return _trial_report(draft.try_on(list(enumerate(map(_datapoint, body.rows), 1)), "", fresh=body.fresh))
        version = version_in(self.project, body.dataset_id)
        outputs = names_with_role(version.columns, ColumnRole.OUTPUT) or [""]
        if (output := body.output or outputs[0]) not in outputs or (len(outputs) > 1 and not body.output):
            raise Refusal(f"Name an `output` of the dataset. It has: {listed(outputs) or 'none'}.")
        rows = RowSource("", "", version, output).sample(body.sample, seed=version.id)
        return _trial_report(draft.try_on(rows, output, fresh=body.fresh))

    def _draft(self, body: TrialRequest) -> Draft:
        if body.text:
            return Draft(self.project, body.name, body.language, clean_text(body.text))
        saved = {version.evaluator.name: version for version in latest_versions(self.project)}
        if not (version := saved.get(body.name)):
            raise Refusal(f"There is no saved evaluator named {quoted(body.name)}. {choices_hint(body.name, saved)}")
        return Draft(self.project, body.name, Language(version.evaluator.language), version.text, version.id)


def _datapoint(row: SentRow) -> Datapoint:
    return Datapoint(
        by_column(row.inputs, "inputs"), row.outputs, by_column(row.ground_truth, "ground_truth"), row.metadata
    )


def _trial_report(trial: Trial) -> TrialReport:
    def score(value: Value, explanation: str | None) -> TrialScore:
        if isinstance(value, Failure):
            return {"value": None, "explanation": explanation, "error": value.reason}
        return {"value": value, "explanation": explanation, "error": None}

    return {
        "rows": [
            {"row": number, "scores": {metric.name: score(*metric.results[number]) for metric in trial.metrics}}
            for number in trial.numbers
        ],
        "printed": trial.printed,
        "seconds": trial.seconds,
    }
