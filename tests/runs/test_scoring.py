import pytest

from analysis.status import Status
from core.errors import Refusal
from experiments import scoring
from experiments.frame_columns import value_key
from experiments.frames import run_frame
from experiments.models import Change, Metric, Run, Score
from hive_sdk.outcomes import OWN
from tests.support import oracle
from tests.support.files import LOGS, as_csv, as_jsonl, numbered
from tests.support.inline import counts, evaluate, fresh, report, start, store, work


def test_the_built_ins_become_their_metrics(project):
    metrics = evaluate(store(project, as_csv(LOGS)), "exact_match", "f1_score", "length", "compression_ratio")
    assert [(name, metric["kind"], metric["direction"]) for name, metric in metrics.items()] == [
        ("exact_match", "boolean", "higher"),
        ("f1_score", "number", "higher"),
        ("char_count", "number", None),
        ("word_count", "number", None),
        ("line_count", "number", None),
        ("compression_ratio", "number", None),
    ]
    assert oracle.figures(metrics["exact_match"]) == pytest.approx(oracle.estimate([True, False, False]))
    assert oracle.figures(metrics["f1_score"]) == pytest.approx(oracle.estimate([1, 0, 2 / 3]))
    assert (counts(metrics["f1_score"]), counts(metrics["line_count"])) == ((3, 1, 0), (4, 0, 0))


def test_a_row_without_an_output_fails_only_its_own_scores(project):
    rows = [
        {"answer": "x", "expected": "x", "rating": 4},
        {"expected": "x", "rating": 2},
        {"answer": "", "expected": "x"},
    ]
    metrics = evaluate(store(project, as_jsonl(rows), "x.jsonl"), "exact_match", "length")
    assert {name: (metric["mean"], counts(metric)) for name, metric in metrics.items()} == {
        "exact_match": (0.5, (2, 0, 1)),
        "char_count": (0.5, (2, 0, 1)),
        "word_count": (0.5, (2, 0, 1)),
        "line_count": (0.5, (2, 0, 1)),
        "rating": (3, (2, 1, 0)),
    }


@pytest.mark.parametrize(
    ("cells", "kind", "mean", "tally"),
    [
        (["Yes", "no", "TRUE", "", "n/a"], "boolean", 2 / 3, (3, 2, 0)),
        (["1", "0", "1.0", "1"], "boolean", 0.75, (4, 0, 0)),
        (["4,5", "0", "3", "good"], "number", 2.5, (3, 0, 1)),
        (["yes", "no", "partly", "Partly", ""], "label", None, (4, 1, 0)),
        (["yes"] * 6 + ["no"] * 3 + ["error"], "boolean", 2 / 3, (9, 0, 1)),
        (["", ""], "number", None, (0, 2, 0)),
    ],
)
def test_existing_scores_come_in_as_a_metric(project, cells, kind, mean, tally):
    version = store(project, as_csv([{"q": "x", "verdict": cell} for cell in cells]), score=["verdict"])
    metric = evaluate(version)["verdict"]
    assert (metric["kind"], metric["mean"], counts(metric)) == (kind, mean, tally)
    if kind == "label":
        assert [(each["label"], each["count"]) for each in metric["labels"]] == [("partly", 2), ("no", 1), ("yes", 1)]


def test_yes_is_not_the_better_answer_about_a_harm(project):
    version = store(project, "hallucinated,not_toxic\nyes,yes\n", score=["hallucinated", "not_toxic"])
    assert [metric["direction"] for metric in evaluate(version).values()] == ["lower", "higher"]


def test_an_existing_score_may_share_an_evaluators_name(project):
    metrics = evaluate(store(project, "answer,expected,f1_score\nx,x,0.25\n"), "f1_score")
    assert {name: metric["mean"] for name, metric in metrics.items()} == {"f1_score": 1, "f1_score (existing)": 0.25}


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("answer_v1,answer_v2,score_v1,score_v2,rating", [["score_v1", "rating"], ["score_v2", "rating"]]),
        ("answer,answer_new,score,score_new,rating", [["score", "rating"], ["score_new", "rating"]]),
        ("response_a,response_b,score_a,score_b,baseline_answer", [["score_a"], ["score_b"], []]),
        ("answer1,answer2,score1,score2,rating", [["score1", "rating"], ["score2", "rating"]]),
    ],
)
def test_each_output_gets_a_run_with_the_scores_that_are_about_it(project, header, wanted):
    runs = start(store(project, f"{header}\na,b,3,4,c\n"))
    assert [run.name for run in runs[:2]] == [f"logs: {name}" for name in header.split(",")[:2]]
    assert [list(report(run)["metrics"]) for run in runs] == wanted


def test_a_column_is_picked_where_two_could_be_meant(project):
    version = store(project, "question,context,answer\nab,abcd,a\n")
    with pytest.raises(Refusal, match=r"question, context.*compression_ratio:COLUMN"):
        start(version, "compression_ratio")
    assert not Run.objects.exists()
    assert evaluate(version, "compression_ratio:Context")["compression_ratio"]["mean"] == 0.25


def scored_with(project, monkeypatch, returns):
    """Score a row at a time with an evaluator that returns these, reading the frame after each row."""

    def call(row):
        returned = returns[int(row.inputs["question"].split()[1])]
        if isinstance(returned, Exception):
            raise returned
        return returned

    (run,) = start(store(project, as_csv(numbered(len(returns)))), "f1_score")
    Metric.objects.update(kind="")
    save = scoring.save_outcomes
    monkeypatch.setattr(scoring, "callable_of", lambda *_: call)
    monkeypatch.setattr(scoring, "slots_per_read", lambda _: 1)
    monkeypatch.setattr(scoring, "save_outcomes", lambda *arguments: (save(*arguments), run_frame(fresh(run))))
    work()
    return {name: (metric["mean"], counts(metric)) for name, metric in report(run)["metrics"].items()}


def test_nan_infinity_and_a_change_of_kind_are_errors(project, monkeypatch):
    returns = [0.25, float("nan"), None, float("inf"), 0.75, True, "bad \ud83c\0"]
    assert scored_with(project, monkeypatch, returns) == {"f1_score": (0.5, (2, 1, 4))}


def test_a_metric_may_first_appear_mid_run(project, monkeypatch):
    returns = [ValueError("\ud83c"), {"a": 1}, None, {"a": 3, "b": True}, {"b": "text"}]
    assert scored_with(project, monkeypatch, returns) == {"a": (2, (2, 2, 1)), "b": (1, (1, 2, 2))}


def test_trials_and_raters_are_averaged_within_a_row(project):
    (run,) = start(store(project, as_csv(numbered(2))), "exact_match")
    work()
    metric = Metric.objects.get(key=OWN)
    Score.objects.create(metric=metric, number=0, trial=1, rater=0, value=0)
    Score.objects.create(metric=metric, number=1, trial=0, rater=7, status=Status.ERROR)
    Run.objects.update(revision=99)
    Change.objects.create(run=run, revision=99, scorer=metric.scorer, start=0, stop=2)
    assert run_frame(fresh(run))[value_key(metric)].tolist() == [0.5, 0]
    assert counts(report(run)["metrics"]["exact_match"]) == (2, 0, 0)
