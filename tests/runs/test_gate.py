from experiments.actions import cancel_run
from tests.support.comparing import VALUE, scored
from tests.support.evaluators import python
from tests.support.inline import compare, exported, finished, fresh, start, work


def test_the_gate_fails_a_run_that_scored_less(project):
    def run_of(answers, *evaluators, prefix="q"):
        rows = [{"question": f"{prefix}{n}", "answer": answer} for n, answer in enumerate(answers)]
        return finished(project, rows, *evaluators or [python(VALUE)])[0]

    base = run_of("11111111")
    (unfinished,) = start(base.version, python(VALUE))
    cancel_run(unfinished)
    failures = {
        "value is unscored in 75.0% of the new run's rows, against 0.0%. The first error: "
        "Line 1: ValueError: could not convert string to float: 'x'": run_of("11xxxxxx"),
        "The new run lacks value.": run_of("11111111", "length"),
        "No rows pair.": run_of("11111111", prefix="other"),
        "The new run is cancelled, not completed.": unfinished,
    }
    assert [compare(base, run)["regressions"][0] for run in failures.values()] == list(failures)
    assert compare(base, run_of("1111111x"), "--fail-on-regression")["regressions"] == []
    assert compare(run_of("1" * 500), run_of("1" * 490 + "x" * 10))["regressions"] != []


def test_the_gate_fails_a_fall_on_rows_too_few_for_any_verdict(project):
    base = scored(project, [True] * 5)
    assert compare(base, scored(project, [False] * 5))["regressions"] == [
        "correct got worse, on too few rows to tell that from chance: it has 5 rows."
    ]
    assert compare(base, scored(project, [True] * 5))["regressions"] == []
    assert compare(scored(project, [False] * 5), base)["regressions"] == []


def test_a_run_that_failed_on_every_row_cannot_be_the_baseline(project, api):
    (run,) = finished(project, [{"answer": "x"}] * 3, python(VALUE))
    refusal = api.refusal("PATCH", f"runs/{run.id}", {"is_baseline": True, "name": "other"})
    assert ("has no score" in refusal, "ValueError" in refusal) == (True, True)
    assert (fresh(run).is_baseline, fresh(run).name) == (False, run.name)


def test_metrics_that_the_runs_mean_differently_get_no_verdict_and_fail_the_gate(project):
    found = compare(scored(project, [True] * 9), scored(project, [3] * 9))
    assert (found["metrics"], "a yes/no in the base and a number" in found["regressions"][0]) == ({}, True)
    base, new = (
        finished(
            project,
            [{"question": n, "answer": value} for n in range(9)],
            python(f"@evaluator(direction={end!r})\n{VALUE}"),
        )[0]
        for value, end in ((4, "higher"), (2, "lower"))
    )
    found = compare(base, new)
    assert (found["metrics"]["value"]["verdict"], "disagree on which end" in found["regressions"][0]) == (
        "changed",
        True,
    )


def test_a_score_with_no_direction_is_gated_once_it_is_given_one(project, capsys):
    base, new = scored(project, [4] * 9, "quality"), scored(project, [2] * 9, "quality")
    compare(base, new, "--fail-on-regression")
    assert "quality changed, but with no direction" in capsys.readouterr().err
    assert compare(base, new, "--higher-is-better=quality")["regressions"] == ["The new run is worse on quality."]


def test_passes_and_fails_are_a_yes_no_that_a_gate_holds(project, api, editor):
    base, new = (
        scored(project, ["Pass."] * passes + ["FAIL"] * (40 - passes), "toxicity score") for passes in (35, 20)
    )
    assert compare(base, new)["regressions"] == ["The new run is worse on toxicity score."]
    assert b'"FAIL"' in exported(new.version, "csv")
    assert api("GET", f"runs/{new.id}/summary", where="toxicity score = fail")["rows"] == 20
    assert '"pass"' in b"".join(editor.get(f"{new.get_absolute_url()}export/csv/")).decode()


def test_the_gate_fails_a_run_that_lost_most_rows_unless_it_is_a_sample(project):
    base = scored(project, [True] * 200)
    assert compare(base, scored(project, [True] * 40))["regressions"][0].startswith("Only 40 of the base's 200")
    (sampled,) = start(base.version, sample=40)
    work()
    assert compare(base, sampled)["regressions"] == []


def test_a_gate_on_a_slice_asks_only_about_that_slice(project):
    def run_of(numbers, fails_from=200):
        rows = [
            {"question": f"q{n}", "answer": "a" if n < fails_from else None, "expected": "a", "topic": n // 50}
            for n in numbers
        ]
        return finished(project, rows, "exact_match")[0]

    base = run_of(range(200))
    assert compare(base, run_of(range(5, 200)))["regressions"] == []
    assert compare(base, run_of(range(5, 200)), "--where=topic = 0")["regressions"][0].startswith(
        "Only 45 of the base's 50"
    )
    assert compare(base, run_of(range(200), fails_from=150), "--where=topic = 0")["regressions"] == []
