"""Hive's own actions and jobs, run in the test's process."""

import io
import json

import numpy as np
from django.core.management import call_command
from django.db import transaction

from core.jobs import JOB_TYPES, perform
from datasets import uploads
from datasets.actions import current_version
from datasets.columns import ColumnRole
from datasets.exports import FORMATS
from datasets.exports.rows import ExportedRows
from datasets.feeds import FileFeed
from datasets.importing import Import
from datasets.mapping import mapping_of
from datasets.models import Dataset
from datasets.preview import preview_of
from datasets.readers import open_reader
from datasets.readers.base import ReadOptions, Source
from datasets.stored import read_fields
from evaluators.catalog import named_choice
from evaluators.choices import Choice
from experiments.actions import resume_run
from experiments.models import Run
from experiments.planning import Plan, start_runs
from experiments.run_report import run_report
from tests.support.files import as_jsonl


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def reader_of(content, name="logs.csv", **options):
    content = as_bytes(content)
    return open_reader(Source(name, io.BytesIO(content), len(content)), ReadOptions(**options))


def read(content, name="logs.csv", **options):
    return list(reader_of(content, name, **options).records())


def store(project, content, name="logs.csv", *, dataset=None, options=None, appends=False, **roles):
    """Import with the roles given as `output=["answer"]`, or else with the guessed ones."""
    preview = preview_of(reader_of(content, name, **options or {}))
    typed = [(preview.find(column), ColumnRole(role)) for role, columns in roles.items() for column in columns]
    with Import(
        project, FileFeed(preview.reader, mapping_of(typed or preview.guess().items())), dataset, appends=appends
    ) as importing:
        importing.write()
        with transaction.atomic():
            return importing.publish()


def upload(project, content, name="logs.csv"):
    content = as_bytes(content)
    begun = uploads.begin_upload(project, name, len(content))
    for number, start in enumerate(range(0, len(content), uploads.CHUNK_BYTES)):
        uploads.add_chunk(begun, number, content[start : start + uploads.CHUNK_BYTES])
    begun.refresh_from_db()
    return begun


def wanted_jobs():
    return ((job_type, subject) for job_type in JOB_TYPES.values() for subject in job_type.wanted())


def work(most=1000):
    """Do the wanted jobs, one after another, as a worker would."""
    for _ in range(most):
        if (job := next(wanted_jobs(), None)) is None:
            return
        perform(*job)


def start(version, *evaluators, **plan):
    """Evaluators are names or choices. A run with judges is started too, with no cap."""
    project = version.dataset.project
    choices = [each if isinstance(each, Choice) else named_choice(project, each) for each in evaluators]
    runs = start_runs(version, Plan(choices=choices, **plan))
    for run in runs:
        resume_run(run)
    return runs


def fresh(run):
    return Run.objects.get(id=run.id)


def report(run):
    return run_report(fresh(run))


def evaluate(version, *evaluators):
    """The metrics of the version's only run."""
    (run,) = start(version, *evaluators)
    work()
    assert report(run)["status"] == "completed"
    return report(run)["metrics"]


def counts(metric):
    return metric["scored"], metric["skipped"], metric["errors"]


def finished(project, rows, *evaluators, **options):
    """The completed runs of these records."""
    runs = start(store(project, as_jsonl(rows), "logs.jsonl", **options), *evaluators)
    work()
    return list(map(fresh, runs))


def compare(base, new, *arguments):
    """What the command prints as JSON."""
    return command("compare", base.id, new.id, *arguments)


def rows_of(version, *fields):
    """As they are stored, in the version's order."""
    columns = read_fields(version, np.arange(version.rows), fields)
    return columns[0] if len(fields) == 1 else list(zip(*columns, strict=True))


def exported(version, ending):
    return b"".join(FORMATS[ending].chunks(ExportedRows(version, version.columns)))


def json_lines(content):
    return [json.loads(line) for line in content.splitlines()]


def latest(version):
    return current_version(Dataset.objects.get(id=version.dataset_id))


def command(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(printed := io.StringIO()))
    return json.loads(printed.getvalue())
