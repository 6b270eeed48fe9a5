"""Making an experiment's Hive run from its sessions, and keeping it current as late data comes."""

from hashlib import sha256

import numpy as np
from django.db import transaction
from django.db.models import Q

from compat.metrics import metrics_for_experiments
from compat.models import Experiment
from compat.outcomes import Outcome, outcome_of
from compat.shelves import point_ids
from core.errors import Refusal
from core.text import LONGEST_NAME, shorten
from datasets.importing import Import
from datasets.models import DatasetVersion
from datasets.open.writing import read_rows
from datasets.parts import part_of
from datasets.sent_rows import SentFeed, SentRow
from experiments.actions import finish_run, rename_run, set_reading
from experiments.metrics import named_metrics
from experiments.models import Run, Scorer
from experiments.planning import Plan, Program, start_runs
from experiments.receiving import SentResult, receive
from experiments.saving import MOST_METRICS
from experiments.scorers import LocalEvaluator, add_local
from hive_sdk.encoding import encode_sorted
from reviews.models import Duel
from traces.conventions.honeyhive import trace_id_of
from traces.storing import trace_numbers, traffic_of

DEFAULT_NAME = "HoneyHive experiment"


def bring_up_to_date(experiment_id: int) -> None:
    with transaction.atomic():
        stale = Experiment.objects.filter(id=experiment_id, is_stale=True)
        if not (experiment := stale.select_for_update().first()):
            return
        stale.update(is_stale=False)
        if not (outcomes := _outcomes(experiment)):
            return
        earlier = experiment.run
        had, has = {session_id for session_id, _ in experiment.rows}, {each.session_id for each in outcomes}
        if earlier and has <= had:  # With fewer, its spans have begun to expire.
            run, rows = earlier, experiment.rows
        else:
            outcomes, run = _new_run(experiment, outcomes)
            rows = [[each.session_id, each.datapoint_id] for each in outcomes]
        _send(experiment, run, {session_id: place for place, (session_id, _) in enumerate(rows, 1)}, outcomes)
        Experiment.objects.filter(id=experiment.id).update(run=run, rows=rows)
        if earlier and earlier != run:
            _carry_over(earlier, run)
            if had <= has and not _was_worked_on(earlier, run):
                earlier.delete()
    finish_run(run.id)


def name_of(experiment: Experiment) -> str:
    return shorten(experiment.fields.get("name", "").strip() or DEFAULT_NAME, LONGEST_NAME)


def _carry_over(earlier: Run, run: Run) -> None:
    """What people may have set on its page."""
    rename_run(run, earlier.name)
    before = {named.name: named for named in named_metrics(earlier)}
    for named in named_metrics(Run.objects.get(id=run.id)):
        if old := before.get(named.name):
            set_reading(run, named.metric, old.direction, old.metric.passing)


def _was_worked_on(earlier: Run, run: Run) -> bool:
    """Whether it has anything that the run which takes its place lacks."""
    has_more = earlier.scorers.exclude(name__in=run.scorers.values("name")).exists()
    return earlier.is_baseline or has_more or Duel.objects.filter(Q(base=earlier) | Q(new=earlier)).exists()


def _outcomes(experiment: Experiment) -> list[Outcome]:
    """In the order of the rows, as far as the SDK has said it."""
    version, fields = traffic_of(experiment.project).version, experiment.fields
    listed = map(trace_id_of, [*fields.get("event_ids", ()), *fields.get("session_ids", ())])
    trace_ids = dict.fromkeys([*listed, *experiment.sessions.order_by("id").values_list("trace_id", flat=True)])
    numbers = [some for trace_id in trace_ids if (some := trace_numbers(version, trace_id).tolist())]
    spans = read_rows(version, [number for some in numbers for number in some])
    outcomes = [outcome_of([spans[number] for number in some]) for some in numbers]
    places = {key: place for place, key in enumerate(fields.get("datapoint_ids", ()))}
    return sorted(outcomes, key=lambda each: places.get(each.datapoint_id, len(places)))


def _new_run(experiment: Experiment, outcomes: list[Outcome]) -> tuple[list[Outcome], Run]:
    version, fields = experiment.version, experiment.fields
    positions = {key: position for position, key in enumerate(point_ids(version))} if version else {}
    chosen = {positions.get(each.datapoint_id) for each in outcomes}
    if version and None not in chosen and len(chosen) == len(outcomes):
        outcomes = sorted(outcomes, key=lambda each: positions[each.datapoint_id])
        if len(outcomes) < version.rows:
            version = part_of(
                version, np.array([positions[each.datapoint_id] for each in outcomes]), "the rows that were run"
            )
    else:
        version = _inline_version(experiment, outcomes)
    metadata = {name: value for name, value in fields.get("metadata", {}).items() if name != "offline_dataset_id"}
    if isinstance(git := metadata.get("git"), dict):
        del metadata["git"]
        metadata |= {
            "git_commit": git.get("commit_hash"),
            "git_branch": git.get("branch"),
            "git_dirty": git.get("is_dirty"),
        }
    plan = Plan(
        name=name_of(experiment),
        program=Program(has_function=True),
        choices=metrics_for_experiments(experiment.project, version),
        metadata={**metadata, "honeyhive_run_id": experiment.key},
    )
    return outcomes, start_runs(version, plan)[0]


def _inline_version(experiment: Experiment, outcomes: list[Outcome]) -> DatasetVersion:
    """The same rows again are the same dataset."""
    rows = [
        SentRow(inputs=each.inputs or {"session": each.session_id}, ground_truth=each.ground_truth) for each in outcomes
    ]
    fingerprint = sha256(encode_sorted(rows)).hexdigest()
    stored = DatasetVersion.objects.filter(dataset__project=experiment.project, fingerprint=fingerprint, published=True)
    if version := stored.first():
        return version
    feed = SentFeed("the honeyhive SDK", iter([rows]), fingerprint=fingerprint)
    with Import(experiment.project, feed, name_of(experiment), is_own=True) as importing:
        importing.write()
        return importing.publish()


def _send(experiment: Experiment, run: Run, places: dict[str, int], outcomes: list[Outcome]) -> None:
    known = {each.settings["name"] for each in run.scorers.filter(source=Scorer.Source.PROGRAM)}
    names = list(dict.fromkeys(name for each in outcomes for name in each.scores))
    if len(names) > MOST_METRICS:
        raise Refusal(f"Its sessions have more than {MOST_METRICS} different metrics.")
    for name in [each for each in names if each not in known]:
        ends = experiment.fields.get("passing_ranges", {}).get(name)
        add_local(run, LocalEvaluator(name, passing=ends and (ends.get("min"), ends.get("max"))))
    sent = [
        SentResult(places[each.session_id], 1, each.output, each.error, each.latency_ms, each.trace_id, each.scores)
        for each in outcomes
        if each.session_id in places
    ]
    receive(run, sent, replaces=True)
