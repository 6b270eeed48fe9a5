import pytest

from core import heartbeats
from core.errors import Refusal
from core.jobs import Interrupted, perform
from datasets.models import Datapoint
from evaluators.choices import Choice
from experiments import actions, scoring
from experiments.models import Batch, Score
from tests.support.files import as_csv, numbered
from tests.support.inline import counts, fresh, report, start, store, wanted_jobs, work


@pytest.fixture
def run(project, monkeypatch):
    """Forty rows in four batches."""
    monkeypatch.setattr("experiments.queueing.LARGEST_BATCH", 10)
    return start(store(project, as_csv(numbered(40))), "exact_match")[0]


def state(run):
    return report(run)["status"], counts(report(run)["metrics"]["exact_match"])


def test_cancelling_keeps_the_scores_and_resuming_does_the_rest(run, editor):
    work(most=1)
    editor.post(f"{run.get_absolute_url()}cancel/")
    work()
    assert state(run) == ("cancelled", (10, 0, 0))
    assert "30 to go" in editor.get(run.get_absolute_url()).text
    editor.post(f"{run.get_absolute_url()}resume/")
    work()
    assert (state(run), Score.objects.count()) == (("completed", (40, 0, 0)), 40)


def test_a_batch_that_two_workers_scored_is_saved_once(run):
    stale = Batch.objects.order_by("id").first()
    work(most=1)
    with pytest.raises(Interrupted):
        scoring.save_outcomes(stale, stale.stop, {run.scorers.get(): {"": [(0, True, None)]}})
    assert (Score.objects.count(), fresh(run).done) == (10, 10)


@pytest.mark.parametrize("jobs_before", [1, 100], ids=["mid-run", "after it"])
def test_a_later_evaluator_scores_every_row_and_redoes_nothing(run, jobs_before):
    work(most=jobs_before)
    Score.objects.update(explanation="first time")
    marked = Score.objects.count()
    actions.add_evaluators(run, [Choice("f1_score")])
    work()
    assert (state(run), counts(report(run)["metrics"]["f1_score"])) == (("completed", (40, 0, 0)), (40, 0, 0))
    assert Score.objects.filter(explanation="first time").count() == marked
    with pytest.raises(Refusal, match="already has f1_score"):
        actions.add_evaluators(run, [Choice("f1_score")])


def test_a_waiting_run_says_what_it_waits_for(run):
    assert "none is running" in report(run)["waiting_for"]
    heartbeats.arrive("worker")
    work(most=1)
    (second,) = start(run.version, "length")
    assert (report(run)["waiting_for"], "1 other run" in report(second)["waiting_for"]) == (None, True)


def test_a_small_run_does_not_queue_behind_all_of_a_large_one(run):
    (second,) = start(run.version, "length")
    wanted = [Batch.objects.get(id=subject).run_id for _, subject in wanted_jobs()]
    assert wanted == [run.id, run.id, second.id, second.id]


def test_a_fault_of_hives_own_fails_the_run_which_can_be_resumed(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "datapoints_at", None)
        work()
    assert (report(run)["status"], "TypeError" in report(run)["error"]) == ("failed", True)
    actions.resume_run(run)
    work()
    assert state(run) == ("completed", (40, 0, 0))


@pytest.mark.parametrize(
    ("address", "warning", "rows_left"),
    [
        (lambda run: run.get_absolute_url(), "1 metric on 40 rows", 40),
        (lambda run: run.version.dataset.get_absolute_url(), "1 run with all scores and labels: logs", 0),
        (lambda run: run.project.get_absolute_url(), "1 dataset", 0),
    ],
    ids=["run", "dataset", "project"],
)
def test_deleting_mid_run_asks_first_and_takes_all_that_depends(run, sign_in, address, warning, rows_left):
    admin = sign_in(site_admin=True)
    work(most=1)
    queued = next(wanted_jobs())
    assert warning in admin.get(f"{address(run)}delete/").text
    assert Score.objects.count() == 10
    admin.post(f"{address(run)}delete/")
    perform(*queued)
    work()
    assert (Score.objects.count(), Datapoint.objects.count()) == (0, rows_left)
    assert admin.get(run.get_absolute_url()).status_code == 404
