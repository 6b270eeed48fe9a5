import io
import json

import numpy as np
import pytest
from django.core.management import call_command
from scipy import stats

from analysis.differences import holm
from core.errors import Refusal
from evaluators.actions import save_evaluator
from evaluators.choices import Choice
from experiments.actions import rename_run
from tests.support.comparing import VALUE, page, questions, scored
from tests.support.evaluators import python
from tests.support.files import as_jsonl
from tests.support.inline import compare, finished, report, start, store, work


def test_after_an_edit_rows_pair_by_identity_and_the_old_run_is_unchanged(project, editor):
    def run_of(*rows):
        records = [dict(zip(("id", "question", "expected", "answer"), row.split(), strict=True)) for row in rows]
        return finished(project, records, "exact_match", dataset="cases")[0]

    old = run_of("a qa x x", "b qb x x", "c qc x x")
    before = report(old)
    new = run_of("b qb! x y", "c qc z x", "d qd x x")
    found = compare(old, new)
    counted = ("paired_by", "paired", "only_in_base", "only_in_new", "inputs_changed", "ground_truth_changed")
    assert ([found[name] for name in counted], report(old)) == (["id", 2, 1, 1, 1, 1], before)
    listed = {
        str(words): questions(page(editor, old, new, f=str(its)))
        for words, _, its in page(editor, old, new)["standings"]
    }
    assert listed == {
        "with other inputs": ["qb!"],
        "with other ground truth": ["qc"],
        "only in the base": ["qa"],
        "only in the new": ["qd"],
    }
    texts = page(editor, old, new, "drawer", row=1)["row"]["texts"]
    assert [(each["role"], each["text"]) for each in texts if each["name"] == "question"] == [
        ("input", "qb!"),
        ("input, in the base", "qb"),
    ]


def test_lower_is_better_in_the_verdict_counts_colours_filters_and_gate(project, editor):
    rude = python("@evaluator(direction='lower')\ndef rudeness(outputs): return float(outputs)")
    rows = [{"question": f"q{n}", "answer_a": 0.6, "answer_b": 0.1 if n else 0.7} for n in range(12)]
    base, new = finished(project, rows, rude)
    found = compare(base, new, "--fail-on-regression")["metrics"]["rudeness"]
    assert (found["verdict"], found["improved"], found["regressed"], found["high"] < 0) == ("better", 11, 1, True)
    shown = page(editor, base, new, sort="-rudeness.change")
    assert [line["cells"][0][1].tone for line in shown["table"]["rows"][:2]] == ["bad", "good"]
    bars = json.loads(shown["chart"]["changes"])["data"][0]
    assert [(count, tone) for count, tone in zip(bars["y"], bars["meta"], strict=True) if count] == [
        (11, "good"),
        (1, "bad"),
    ]
    worse = page(editor, base, new, f=str(shown["verdicts"]["lines"][0]["moves"][1][-1]))
    assert (questions(worse), worse["verdicts"]["findings"]) == (["q0"], [("better", "rudeness")])
    with pytest.raises(SystemExit, match="1"):
        compare(new, base, "--fail-on-regression")


@pytest.mark.parametrize("ids", [None, lambda side, n: n, lambda side, n: f"request {side}{n}"])
def test_the_same_rows_in_reverse_show_no_change_whatever_their_ids_and_column_names(project, ids):
    rows = [(f"q{n % 20}", n / 7) for n in range(60)]
    base, new = (
        finished(
            project,
            [
                {name: text, "answer": score} | ({"id": ids(name, n)} if ids else {})
                for n, (text, score) in enumerate(some)
            ],
            python(VALUE),
        )[0]
        for name, some in (("question", rows), ("prompt", rows[::-1]))
    )
    found = compare(base, new, "--fail-on-regression")
    value = found["metrics"]["value"]
    assert (found["paired_by"], found["paired"], report(new)["metrics"]["value"]["scored"]) == ("inputs", 20, 60)
    assert (value["improved"], value["regressed"], value["verdict"]) == (0, 0, "unclear")


def test_rows_never_pair_by_position_and_the_user_can_choose_ids(project):
    first, second = (scored(project, [True] * 9, dataset="one") for _ in range(2))
    other = finished(project, [{"question": f"other {n}", "correct": True} for n in range(9)], dataset="one")[0]
    assert [compare(first, each)["paired"] for each in (second, other)] == [9, 0]
    with pytest.raises(Refusal, match="has no id column"):
        compare(first, scored(project, [True] * 9), "--pair-by=id")
    base, new = (
        finished(project, [{"id": n, "prompt": f"{v} {n}", "correct": True} for n in range(9)])[0] for v in "AB"
    )
    assert "pair by id" in compare(base, new)["notes"][1]
    assert [compare(base, new, "--pair-by=id")[name] for name in ("paired", "inputs_changed")] == [9, 9]


def test_numbers_get_the_paired_t_test_on_rows_that_both_runs_scored(project):
    before, after = np.random.default_rng(3).normal([[5], [5.4]], 1, (2, 200)).round(3).tolist()
    base, new = scored(project, [None, *before], "score"), scored(project, [9, *after], "score")
    found, test = compare(base, new)["metrics"]["score"], stats.ttest_rel(after, before)
    assert [found[name] for name in ("base", "scored", "p_value", "low", "high")] == pytest.approx(
        [np.mean(before), 200, test.pvalue, *test.confidence_interval()]
    )
    assert found["verdict"] == "changed"


def test_a_label_metric_is_compared_on_the_label_that_moved_most(project, editor):
    base, new = (scored(project, list(labels), "verdict") for labels in ("a" * 20 + "b" * 20, "a" * 20 + "bc" * 10))
    found = compare(base, new)["metrics"]["verdict"]
    assert (found["label"], found["difference"], found["verdict"]) == ("c", 0.25, "changed")
    assert found["p_value"] == pytest.approx(3 * 2 / 2**10)
    assert page(editor, base, new, f="verdict.outcome = another label")["selection"].count == 10


def test_an_unclear_verdict_says_why_and_what_the_rows_could_have_shown(project, editor):
    def reasons(base, new):
        return [line["why"] for line in page(editor, base, new)["verdicts"]["lines"]]

    (few,) = reasons(scored(project, [2, 3, 4, 5], "score"), scored(project, [3, 4.1, 5, 6], "score"))
    assert "only 4 rows changed" in few
    assert "too few to detect any difference" in few
    small = page(editor, scored(project, [True] * 12), scored(project, [n > 4 for n in range(12)]))
    assert small["verdicts"]["findings"] == [("may be worse", "correct")]
    names = ("correct", "helpful", "grounded")
    base, new = (
        finished(project, [{"question": n, **dict.fromkeys(names, n < 50), "correct": n < right} for n in range(100)])[
            0
        ]
        for right in (50, 56)
    )
    corrected, unchanged, _ = reasons(base, new)
    assert "among 3 metrics" in corrected
    assert unchanged == "No row changed. These rows could have detected a difference of about 7 points."
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


def test_errors_stand_beside_a_compared_rate(project, editor):
    code = python("def ok(outputs): return {'y': True, 'n': False}[outputs]")
    base, new = finished(
        project, [{"question": n, "answer_a": "y", "answer_b": said} for n, said in enumerate("yyyn??")], code
    )
    found, (line,) = compare(base, new)["metrics"]["ok"], page(editor, base, new)["verdicts"]["lines"]
    assert (found["new"], found["scored"], found["errors"]) == (0.75, 4, {"base": 0, "new": 2})
    assert (line["new"][0], line["unscored"], line["errors"]) == ("75.0%", 2, found["errors"])


def test_the_command_names_the_slice_that_fell_and_tells_runs_of_one_name_apart(project):
    def run_of(header, is_right):
        rows = [{"question": n, header: "ab"[n < 40], "correct": is_right(n)} for n in range(200)]
        return rename_run(finished(project, rows)[0], "Nightly")

    base, new = run_of("Topic", lambda n: n < 60), run_of("TOPIC", lambda n: n >= 40)
    (spot,) = compare(base, new, "--where", "topic != c")["worse_in"]
    assert (spot["where"], spot["rows"], spot["inside"]["mean"], spot["outside"]["mean"]) == (
        ["TOPIC = b"],
        40,
        -1,
        0.875,
    )
    alone = compare(base, new, "--where", "topic = b")["metrics"]["correct"]
    assert (spot["inside"]["low"], spot["inside"]["high"]) == (alone["low"], alone["high"])
    call_command("compare", base.id, new.id, stdout=(printed := io.StringIO()))
    assert printed.getvalue().startswith(f"Nightly (run {new.id}) against Nightly (run {base.id})")
    assert "correct got worse where TOPIC is b: −100" in printed.getvalue()


def test_rows_chosen_by_how_they_turned_out_never_change_a_verdict(project, editor):
    rows = [
        {"question": n, "expected": "yes", "answer_a": ("yes", "sorry")[n % 2], "answer_b": ("sorry!", "yes")[n % 2]}
        for n in range(40)
    ]
    base, new = finished(project, rows, "exact_match")
    for query in ({"q": "sorry!"}, {"f": "answer_b.length > 3"}, {"f": "answer_b ~ sorry"}):
        shown = page(editor, base, new, **query)
        assert (shown["selection"].count, shown["verdicts"]["findings"]) == (20, [("unclear", "exact_match")])
    for option in ("--where=answer_b.length > 3", "--base-where=exact_match = yes"):
        with pytest.raises(Refusal, match="no fair test"):
            compare(base, new, option)


def test_different_versions_of_an_evaluator_are_named_and_both_runs_can_be_scored_with_one(project, editor):
    rows = [{"question": n, "answer": n + 2} for n in range(9)]
    first = save_evaluator(project, None, python(VALUE))
    second = save_evaluator(project, None, python(VALUE + " + 1"), first.evaluator, 1)
    base, new = (finished(project, rows, Choice.saved(version))[0] for version in (first, second))
    (caution,) = page(editor, base, new)["cautions"]
    assert "version 1 in the base and version 2 in the new run" in caution["text"]
    scorer, run, words = caution["offers"][0]
    editor.post(f"{run.get_absolute_url()}share-evaluator/", {"scorer": scorer.id})
    work()
    found = compare(base, new, "--fail-on-regression")
    assert (words, found["notes"], found["metrics"]["value"]["difference"]) == ("Score both with version 2", [], 0)


def test_two_values_of_a_field_pair_where_inputs_match_and_are_otherwise_independent(project):
    sides = ("--base-where=model = a", "--new-where=model = b")
    rows = [
        {"question": n, "model": model, "correct": n < right}
        for model, right in (("a", 10), ("b", 20))
        for n in range(40)
    ]
    (shared,) = finished(project, rows)
    found = compare(shared, shared, *sides)
    assert (found["paired"], found["metrics"]["correct"]["p_value"]) == (40, pytest.approx(2 / 2**10))
    (apart,) = finished(project, [{**row, "question": n} for n, row in enumerate(rows)])
    found = compare(apart, apart, *sides, "--fail-on-regression")
    # Newcombe's interval for 20/40 less 10/40.
    figures = [found["metrics"]["correct"][name] for name in ("difference", "low", "high")]
    assert (found["paired_by"], figures) == ("nothing", pytest.approx([0.25, 0.038, 0.433], abs=1e-3))
    with pytest.raises(Refusal, match="no row where model is c"):
        compare(shared, shared, "--new-where=model = c")


def test_grouping_widens_a_difference_that_comes_of_a_few_documents(project):
    rows = [{"context": "long " * 60 + str(n // 20), "question": n, "a": "x", "b": "x"} for n in range(200)]
    roles = {"input": ["context", "question"], "score": ["correct"]}
    base, new = (
        finished(project, [{**row, "correct": row["question"] < right} for row in rows], **roles)[0]
        for right in (100, 140)
    )
    plain, grouped = (compare(base, new, *more)["metrics"]["correct"] for more in ([], ["--group-by=context"]))
    assert (plain["verdict"], grouped["verdict"]) == ("better", "unclear")
    assert grouped["standard_error"] == pytest.approx(stats.sem([1, 1] + [0] * 8))


def test_users_text_stays_text_in_comparisons_and_reports(project, editor):
    markup = "</script><img src=x>"
    rows = [
        {markup: f"{markup}{n % 2}", "question": markup + str(n), "answer_a": markup, "answer_b": f"{markup} b"}
        for n in range(9)
    ]
    base, new = start(
        store(project, as_jsonl(rows), f"{markup[9:]}.jsonl"), python(f"def f(outputs): return {markup!r}")
    )
    work()
    both = f"base={base.id}&new={new.id}&row=1&q={markup}"
    for address in (
        f"compare/?{both}",
        f"compare/report/?{both}",
        f"runs/{new.id}/report/?f={markup}",
        f"runs/{new.id}/compare/",
    ):
        text = editor.get(f"/p/default/{address}").text
        assert ("<img src=x" in text, "&lt;img src=x&gt;" in text) == (False, True)


def test_gsm8k(project, public_data):
    runs = start(store(project, (public_data / "gsm8k" / "example_model_solutions.jsonl").read_bytes(), "g.jsonl"))
    work()
    by_model = {run.output.split(".")[0]: run for run in runs}
    base, new = by_model["175b_finetuning"], by_model["6b_verification"]
    found = compare(base, new)["metrics"]["is_correct"]
    assert (found["improved"], found["regressed"], found["verdict"]) == (209, 152, "better")
    assert [found[name] for name in ("difference", "standard_error", "p_value")] == pytest.approx(
        [0.04321, 0.01436, 0.003151], abs=5e-6
    )
    call_command("compare", base.name, new.name, stdout=(printed := io.StringIO()))
    assert printed.getvalue().split("\n")[-2].split() == [
        *(
            "is_correct",
            "better",
            "34.7%",
            "39.0%",
            "+4.3",
            "pt",
            "1.5",
            "to",
            "7.1",
            "1,319",
            "209",
            "better,",
            "152",
            "worse",
        )
    ]


def test_texts_that_swap_columns_are_other_inputs(project):
    def run_of(names, scores):
        rows = [dict(zip((*names, "correct"), row, strict=True)) for row in zip("23", "32", scores, strict=True)]
        return finished(project, rows, input=names, score=["correct"])[0]

    base = run_of(["first", "second"], [True, False])
    found = compare(base, run_of(["First", "SECOND"], [False, True]))
    assert (found["paired"], found["metrics"]["correct"]["improved"], found["metrics"]["correct"]["regressed"]) == (
        2,
        1,
        1,
    )
    assert compare(base, run_of(["left", "right"], [False, True]))["paired"] == 1


def test_scores_that_are_all_0_or_1_meet_a_number(project, editor):
    base, new = scored(project, [0, 0.5, 1] * 10, "score"), scored(project, [1, 1, 0] * 10, "score")
    found = compare(base, new)
    assert (found["metrics"]["score"]["difference"], found["regressions"]) == (pytest.approx(1 / 6), [])
    for runs in ((base, new), (new, base)):
        assert "0.667" in editor.get("/p/default/compare/", {"base": runs[0].id, "new": runs[1].id}).text
    assert not compare(base, scored(project, [True, True, False] * 10, "score"))["metrics"]


def test_the_label_that_is_tested_is_chosen_among_paired_rows(project):
    base, new = (
        scored(project, ["good"] * 60 + ["bad"] * 40),
        scored(project, ["good"] * 35 + ["bad"] * 65 + ["refused"] * 60),
    )
    found = compare(base, new)["metrics"]["correct"]
    assert (found["label"] in ("good", "bad"), found["verdict"]) == (True, "changed")


def test_built_ins_against_two_columns_of_one_table_are_flagged(project):
    version = store(
        project,
        "question,answer,short,long\nq,a,a,b c\n",
        input=["question"],
        output=["answer"],
        ground_truth=["short", "long"],
    )
    base, new = (start(version, Choice("f1_score", column=each))[0] for each in ("short", "long"))
    work()
    assert "f1_score was scored against “short” in the base and “long” in the new run." in compare(base, new)["notes"]


def test_a_slice_that_its_own_verdict_cannot_confirm_only_may_be_worse(project, editor):
    def run_of(is_right):
        rows = [
            {
                "question": f"q{n}",
                "topic": f"t{n // 100}",
                "correct": is_right(n),
                **{f"score_{each}": n % each for each in range(3, 9)},
            }
            for n in range(400)
        ]
        return finished(project, rows)[0]

    query = {"base": run_of(lambda n: n < 100).id, "new": run_of(lambda n: n >= 6).id}
    page = editor.get("/p/default/compare/", query)
    assert [(line["words"], line["is_confirmed"]) for line in page.context["spots"]["lines"]] == [
        ("topic is t0", False)
    ]
    assert "It may be worse on correct" in page.text


def test_metadata_that_follow_from_the_outputs_are_no_slice(project, editor):
    def run_of(is_right):
        rows = [
            {"question": f"q{n}", "topic": f"t{n // 100}", "correct": is_right(n), "mood": is_right(n)}
            for n in range(400)
        ]
        return finished(project, rows)[0]

    query = {"base": run_of(lambda n: n % 2 == 0).id, "new": run_of(lambda n: n >= 100 and n % 3 > 0).id}
    spots = editor.get("/p/default/compare/", query).context["spots"]
    assert ([line["words"] for line in spots["lines"]], spots["left_out"]) == (["topic is t0"], ["mood"])
