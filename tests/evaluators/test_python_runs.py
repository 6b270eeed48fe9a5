import pytest

from core.errors import Refusal
from evaluators.actions import save_evaluator
from evaluators.choices import Choice
from evaluators.library import templates
from evaluators.sandbox import limits
from experiments import actions
from experiments.models import Score
from tests.support.evaluators import answers, python
from tests.support.files import LOGS, as_csv
from tests.support.inline import counts, evaluate, report, start, store, work


def results(project, source, rows):
    return {name: (m["mean"], counts(m)) for name, m in evaluate(store(project, answers(rows)), python(source)).items()}


def test_the_ways_of_writing_one(project):
    marked = python("""
        from sklearn.feature_extraction.text import TfidfVectorizer

        def terms(text):
            return set(TfidfVectorizer().fit([text]).get_feature_names_out())

        @evaluator()
        def compression_ratio(outputs, inputs, ground_truths):
            return len(outputs) / len(inputs["article"])

        @evaluator
        def keyword_overlap(outputs, inputs, ground_truths):
            return len(terms(outputs) & terms(inputs["article"])) / len(terms(inputs["article"]))

        def not_an_evaluator(x): ...
    """)
    last = python("""
        def helper(x): ...
        async def latency(event):
            return event["metadata"]["latency_ms"] + event["metadata"]["cached"]
    """)
    version = store(project, "article,answer,latency_ms,cached\nred fox!,red,12,yes\n")
    assert {name: metric["mean"] for name, metric in evaluate(version, "compression_ratio", marked, last).items()} == {
        "compression_ratio": 3 / 8,
        "compression_ratio (2)": 3 / 8,
        "keyword_overlap": 0.5,
        "latency": 13,
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(outputs):\n    return (", "Line 2: SyntaxError"),
        ("import no_such_library\ndef f(outputs): ...", "Line 1: ModuleNotFoundError"),
        ("def f(answer): ...", "“answer”, which Hive cannot fill"),
        ("x = 1", "no function here"),
        ("import os\nos._exit(4)", "While it was loading: .* status 4"),
    ],
)
def test_code_that_cannot_be_an_evaluator_is_refused(source, message):
    with pytest.raises(Refusal, match=message):
        python(source)


def test_a_loop_an_allocation_an_exit_and_a_crash_each_cost_one_row(project, monkeypatch):
    monkeypatch.setattr(limits, "ROW_SECONDS", 1.0)
    source = """
        import ctypes, os, sys

        @evaluator
        def before(outputs):
            return 1

        @evaluator
        def risky(outputs):
            number = int(outputs.split()[1])
            while number == 3: pass
            if number == 4: os._exit(1)
            if number == 20: ctypes.string_at(0)
            if number == 21: sys.exit("done")
            if number == 39: bytearray(2**45)
            print("x" * 100_000)
            return number
    """
    assert results(project, source, 40) == {
        "before": (1, (40, 0, 0)),
        "risky": (pytest.approx((780 - 87) / 35), (35, 0, 5)),
    }
    causes = dict(Score.objects.filter(whole_call=True).values_list("number", "text"))
    words = {3: "longer than the limit", 4: "status 1", 20: "crashed", 21: "Line 14: SystemExit", 39: "MemoryError"}
    assert {number: word for number, word in words.items() if word in causes[number]} == words


def test_nan_none_and_infinity(project):
    source = "def f(outputs): return [0.2, float('nan'), None, float('inf'), 0.6][int(outputs[4:])]"
    assert results(project, source, 5) == {"f": (pytest.approx(0.4), (2, 1, 2))}


def test_errors_stand_beside_the_mean_everywhere(project, editor):
    source = "import numpy\ndef f(outputs): return [True, numpy.bool_(True), True, False][int(outputs[4:])]"
    assert results(project, source, 6) == {"f": (0.75, (4, 0, 2))}
    for address in ("/p/default/", project.runs.get().get_absolute_url()):
        text = editor.get(address).text
        assert ("75.0%" in text, "4 scored" in text, "2 errors" in text) == (True, True, True)
    assert "completed, with errors" in editor.get("/p/default/").text


def test_most_rows_may_fail_without_hiding(project):
    assert results(project, "def f(outputs): return 1 / (int(outputs[4:]) > 5)", 8) == {"f": (1, (2, 0, 6))}


def test_awkward_returns(project):
    source = r"""
        @evaluator(returns="label")
        def f(outputs, inputs):
            inputs["changed"] = True
            return [1, {"score": "nice \ud83c", "explanation": "\0\ud83c"}, "x" * 30_000][int(outputs[4:])]

        @evaluator
        def g(inputs):
            return "changed" in inputs
    """
    assert results(project, source, 3) == {"f": (None, (1, 0, 2)), "g": (0, (3, 0, 0))}
    assert Score.objects.get(explanation="\ufffd\ufffd").text == "nice \ufffd"


@pytest.mark.parametrize(
    ("body", "cause"), [("return inputs['typo']", "KeyError: 'typo'"), ("while True: pass", "longer than")]
)
def test_a_run_whose_early_rows_all_fail_stops_and_says_why(project, monkeypatch, body, cause):
    monkeypatch.setattr(limits, "ROW_SECONDS", 0.5)
    (run,) = start(store(project, answers(30_000)), python(f"def f(inputs):\n    {body}"))
    work()
    stopped = report(run)
    assert (stopped["status"], "f failed on each of the first" in stopped["error"], cause in stopped["error"]) == (
        "failed",
        True,
        True,
    )
    assert stopped["metrics"]["f"]["errors"] < 1000


def test_keys_that_come_from_the_data_stop_the_run(project):
    (run,) = start(store(project, answers(500)), python("def f(outputs): return {outputs: 1}"))
    work()
    assert "more than 200 different keys" in report(run)["error"]


def test_a_run_keeps_its_version_through_later_saves_and_deletion(project):
    first = save_evaluator(project, None, python("def f(outputs): return 1"))
    (run,) = start(store(project, answers(3)), "f")
    second = save_evaluator(project, None, python("def f(outputs): return 2"), first.evaluator, 1)
    actions.add_evaluators(run, [Choice.saved(second)])
    first.evaluator.delete()
    work()
    assert {name: metric["mean"] for name, metric in report(run)["metrics"].items()} == {"f": 1, "f (v2)": 2}


def test_needing_ground_truth_is_said_before_the_run_and_skips_rows(project):
    needy = python("@evaluator(needs_ground_truth=True)\ndef f(outputs): return 1")
    with pytest.raises(Refusal, match="f needs ground truth"):
        start(store(project, answers(1)), needy)
    assert counts(evaluate(store(project, as_csv(LOGS)), needy)["f"]) == (3, 1, 0)


def test_every_python_template_runs_in_the_child(project):
    chosen = [python(each.text) for each in templates().values() if each.language == "python"]
    metrics = evaluate(
        store(project, "question,expected,answer\nWhat is six times seven?,It is 42.,It is 42.\n"), *chosen
    )
    assert {name: metric.get("first_error") for name, metric in metrics.items() if not metric["scored"]} == {}
    assert (metrics["numeric_match"]["mean"], metrics["valid_json"]["mean"]) == (1, 0)
