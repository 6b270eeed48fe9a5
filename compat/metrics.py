"""The routes for metrics, which are evaluators in Hive. One that is enabled in production has a monitor."""

from hashlib import sha256
from typing import Any

import msgspec
from django.db import transaction

from compat.base import CompatApi, Missing, Object, OfProject
from compat.definitions import Definition, definition_of, evaluator_text, revised
from compat.filters import condition_of
from compat.models import MetricRecord, MetricVersion
from core.errors import Refusal
from core.purging import delete_on_record
from core.text import quoted, storable, unused_name, whole_number
from datasets.models import DatasetVersion
from evaluators.actions import save_evaluator
from evaluators.catalog import latest_versions, missing_role
from evaluators.choices import Choice
from evaluators.models import EvaluatorVersion, Language
from experiments.actions import pause_run, resume_run
from experiments.results import with_generated_output
from experiments.scorers import has_evaluator
from experiments.spending import Spending
from projects.api import Strict, endpoint
from projects.models import Project
from traces import monitors

OLD_TYPES = {"custom": "PYTHON", "model": "LLM", "human": "HUMAN", "composite": "COMPOSITE"}
OLD_FILTERS = ("event_type", "event_name")
OF_SESSIONS = {("event_type", "is", "session"), ("source", "is", "evaluation")}


class MetricQuery(OfProject, kw_only=True):
    id: str | None = None
    metric_id: str | None = None
    type: str | None = None


class NewVersion(Strict):
    message: str
    content: Object
    deploy_immediately: bool | None = None


class _MetricApi(CompatApi):
    def latest(self, metric_id: Any) -> EvaluatorVersion:
        if version := latest_versions(self.project).filter(evaluator_id=whole_number(str(metric_id))).first():
            return version
        raise Missing("metric", str(metric_id))

    def definition(self, sent: Object, before: Definition | None = None) -> Definition:
        sent = {name: value for name, value in sent.items() if value is not None}
        fields = msgspec.to_builtins(before) if before else {"sampling_percentage": 100} if self.is_old else {}
        try:
            return msgspec.convert(fields | (_from_old(sent, fields) if self.is_old else sent), Definition)
        except msgspec.ValidationError as error:
            raise Refusal(f"The metric is not right: {error}.") from error


class Metrics(_MetricApi):
    @endpoint("list_metrics")
    def get(self, query: MetricQuery) -> Any:
        found = [self.latest(query.id)] if query.id else latest_versions(self.project)
        reports = [_report(each) for each in found if query.type in (None, _current(each).type)]
        return [_as_old(each, self.project) for each in reports] if self.is_old else {"metrics": reports}

    @endpoint("create_metric")
    def post(self, body: Object) -> Object:
        saved = _deploy(self.project, self.definition(body), None, "Created")
        return {"inserted": True, "metric_id": str(saved.evaluator_id)}

    @endpoint("change_metric")
    def put(self, body: Object) -> Object:
        latest = self.latest(body.pop("metric_id" if self.is_old else "id", ""))
        _deploy(self.project, self.definition(body, _current(latest)), latest, "Updated")
        return {"updated": True}

    @endpoint("delete_metric")
    def delete(self, query: MetricQuery) -> Object:
        """Its monitor is paused if it has scores, which it keeps."""
        evaluator = self.latest(query.metric_id).evaluator
        with transaction.atomic():
            for record in MetricRecord.objects.filter(evaluator=evaluator):
                if record.monitor and record.monitor.run.ready:
                    pause_run(record.monitor.run, "Its metric was deleted.")
                elif record.monitor:
                    record.monitor.run.delete()
            delete_on_record(evaluator, f"the evaluator {quoted(evaluator.name)}")
        return {"deleted": True}


class Versions(_MetricApi):
    @endpoint("list_metric_versions")
    def get(self, metric_id: str) -> Object:
        versions = MetricVersion.objects.filter(evaluator=self.latest(metric_id).evaluator).order_by("-id")
        return {"success": True, "data": list(map(_version_report, versions))}

    @endpoint("create_metric_version")
    def post(self, metric_id: str, body: NewVersion) -> Object:
        latest, definition = self.latest(metric_id), self.definition(body.content)
        if body.deploy_immediately:
            return {"success": True, "data": _version_report(_deploy(self.project, definition, latest, body.message))}
        Choice.written(definition.name, *evaluator_text(definition))
        return {"success": True, "data": _version_report(_new_version(latest, definition, body.message))}


class Deploy(_MetricApi):
    @endpoint("deploy_metric_version")
    def post(self, metric_id: str, name: str) -> Object:
        latest = self.latest(metric_id)
        if not (version := MetricVersion.objects.filter(evaluator=latest.evaluator, id=whole_number(name[1:])).first()):
            raise Missing("version of that metric named", name)
        deployed = _deploy(self.project, msgspec.convert(version.definition, Definition), latest, version)
        return {"success": True, "data": _version_report(deployed)}


def metrics_for_experiments(project: Project, version: DatasetVersion) -> list[Choice]:
    """The enabled Python metrics whose filters admit a whole session. A judge waits for someone to accept its cost."""
    latest = latest_versions(project).filter(evaluator__record__isnull=False, evaluator__language=Language.PYTHON)
    return [
        Choice.saved(each)
        for each in latest
        if (definition := _current(each)).enabled_in_prod
        and all((one.field, one.operator, str(one.value)) in OF_SESSIONS for one in definition.filters.conditions)
        and not missing_role(Choice.saved(each), with_generated_output(version.columns))
    ]


def _current(version: EvaluatorVersion) -> Definition:
    record = MetricRecord.objects.filter(evaluator=version.evaluator).select_related("monitor__run").first()
    fields = record.definition if record else {}
    fields |= {} if record and record.text == version.text else definition_of(version)  # It was saved in Hive.
    is_enabled = bool(record and record.monitor and record.monitor.run.is_active)
    return msgspec.convert(fields | {"name": version.evaluator.name, "enabled_in_prod": is_enabled}, Definition)


def _deploy(
    project: Project, definition: Definition, latest: EvaluatorVersion | None, version: MetricVersion | str
) -> MetricVersion:
    """`version` is an existing one, or the message of a new one."""
    language, text = evaluator_text(definition)
    if latest and language != latest.evaluator.language:
        raise Refusal("A metric keeps its type. Make a new one.")
    if latest:
        text = revised(latest, evaluator_text(_current(latest))[1], text)
    choice = Choice.written(definition.name, language, text)
    conditions = [str(condition_of(each)) for each in definition.filters.conditions]
    with transaction.atomic():
        saved = save_evaluator(
            project, None, choice, latest.evaluator if latest else None, latest.number if latest else 0
        )
        fields = {"definition": msgspec.to_builtins(definition), "text": saved.text}
        record, _ = MetricRecord.objects.update_or_create(evaluator=saved.evaluator, defaults=fields)
        _keep_monitor(record, definition, conditions, Choice.saved(latest_versions(project).get(id=saved.id)))
        version = _new_version(saved, definition, version) if isinstance(version, str) else version
        MetricVersion.objects.filter(evaluator=saved.evaluator).update(is_deployed=False)
        version.is_deployed = True
        version.save()
    return version


def _keep_monitor(record: MetricRecord, definition: Definition, conditions: list[str], choice: Choice) -> None:
    project, share = record.evaluator.project, definition.sampling_percentage / 100
    if not (definition.enabled_in_prod and share):
        if record.monitor:
            pause_run(record.monitor.run, "")
    elif not (monitor := record.monitor):
        name = unused_name(choice.name, list(monitors.monitors_of(project).values_list("run__name", flat=True)))
        record.monitor = monitors.create_monitor(project, name, conditions, share, [choice], monitors.DAILY_CAPS)
        record.save()
    else:
        run = monitor.run
        monitors.change_monitor(monitor, run.name, conditions, share, Spending(run.max_cost, run.max_calls))
        if not has_evaluator(run.scorers.all(), choice):
            monitors.put_evaluators(monitor, [choice])
        resume_run(run)


def _new_version(latest: EvaluatorVersion, definition: Definition, message: str) -> MetricVersion:
    return MetricVersion.objects.create(
        evaluator=latest.evaluator, definition=msgspec.to_builtins(definition), message=storable(message)
    )


def _report(version: EvaluatorVersion) -> Object:
    created_at = version.evaluator.versions.earliest("number").created_at
    dates = {"created_at": created_at, "updated_at": version.created_at}
    return {**msgspec.to_builtins(_current(version)), "id": str(version.evaluator_id), **dates}


def _version_report(version: MetricVersion) -> Object:
    return {
        "name": f"v{version.id}",
        "full_sha": sha256(msgspec.json.encode([version.id, version.definition])).hexdigest(),
        "message": version.message,
        "date": version.created_at,
        "deployed": version.is_deployed,
        "content": version.definition,
    }


def _from_old(sent: Object, before: Object) -> Object:
    fields = {
        name: value
        for name, value in sent.items()
        if name not in ("task", "_id", "code_snippet", "prompt", "pass_when", *OLD_FILTERS)
    }
    fields |= {"type": OLD_TYPES.get(str(sent["type"]), sent["type"])} if "type" in sent else {}
    fields |= {"criteria": body} if (body := sent.get("code_snippet") or sent.get("prompt")) else {}
    if "pass_when" in sent:
        fields["threshold"] = {"pass_when": sent["pass_when"]}
    if changed := [{"field": name, "operator": "is", "value": sent[name]} for name in OLD_FILTERS if name in sent]:
        kept = [each for each in before.get("filters", {}).get("filterArray", []) if each["field"] not in sent]
        fields["filters"] = {"filterArray": kept + [each for each in changed if each["value"] != ""]}
    return fields


def _as_old(report: Object, project: Project) -> Object:
    kind = next(old for old, new in OLD_TYPES.items() if new == report["type"])
    filters = {
        each["field"]: each["value"] for each in report["filters"]["filterArray"] if each["field"] in OLD_FILTERS
    }
    return {
        **{name: value for name, value in report.items() if value is not None},
        **filters,
        "_id": report["id"],
        "task": project.name,
        "type": kind,
        "code_snippet" if kind == "custom" else "prompt": report["criteria"],
        "description": report["description"] or "",
        "return_type": report["return_type"].replace("categorical", "string"),
    }
