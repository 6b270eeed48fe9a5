import json
import re

import pytest

from datasets.row_sets import SAME_INPUTS
from experiments.models import Run
from tests.support.api import questions
from tests.support.files import LOGS, as_csv, as_jsonl, numbered
from tests.support.inline import fresh, start, store, work


def run_of(project, content, *evaluators, name="logs.csv"):
    runs = start(store(project, content, name), *evaluators)
    work()
    return runs[0]


def places(page):
    return [line["place"] for line in page.context["table"]["rows"]]


def test_figures_cover_all_rows_on_every_page(project, editor):
    run = run_of(project, as_csv(numbered(200)), "exact_match")
    for number, first in ((1, 1), (4, 151), (99, 151), ("x", 1)):
        page = editor.get(run.get_absolute_url(), {"page": number})
        assert (page.context["cards"][0]["estimate"], places(page)[0], len(places(page))) == ("25.0%", first, 50)


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("f1_score", [2, 3, 1, 4]),
        ("-f1_score", [1, 3, 2, 4]),
        ("-topic", [3, 1, 2, 4]),
        ("question.length", [3, 4, 1, 2]),
        ("no such column", [1, 2, 3, 4]),
    ],
)
def test_rows_sort_with_the_unscored_last(project, editor, sort, order):
    run = run_of(project, as_csv(LOGS), "f1_score")
    assert places(editor.get(run.get_absolute_url(), {"sort": sort})) == order


def test_a_row_opens_in_full_with_the_cause_of_each_error_and_skip(project, editor):
    rows = [{"question": "long " * 500 + "end", "expected": "x", "ticket": 812345678901234567}, {"answer": "x"}]
    address = run_of(project, as_jsonl(rows), "length", "f1_score", name="x.jsonl").get_absolute_url()
    first, second = (editor.get(address, {"row": row}, headers={"HX-Target": "drawer"}).text for row in (1, 2))
    assert (first.count("This row has no output."), "long end" in first, "812345678901234567" in first) == (
        4,
        True,
        True,
    )
    assert "“expected” holds nothing to compare with" in second
    assert editor.get(address, {"row": 3}).status_code == 404


def test_users_text_stays_text(project, editor):
    markup = "</script><img src=x>{{ 6|add:1 }}"
    version = store(
        project, as_csv([{markup: markup, "answer": markup}]), f"{markup[9:]}.csv", score=[markup], output=["answer"]
    )
    (run,) = start(version, "length")
    work()
    for address in (run.get_absolute_url(), version.dataset.get_absolute_url(), project.get_absolute_url()):
        text = editor.get(address, {"row": 1}).text
        assert ("<img src=x" in text, "&lt;img src=x&gt;{{ 6|add:1 }}" in text) == (False, True)


def test_lists_take_as_many_queries_for_many_as_for_one(project, editor, django_assert_num_queries):
    editor.get("/p/default/")
    for _ in range(2):
        for _ in range(3):
            run_of(project, as_csv(LOGS), "length")
        with django_assert_num_queries(16):
            editor.get("/p/default/")
        with django_assert_num_queries(9):
            editor.get("/p/default/datasets/")


def test_renaming(project, editor):
    run, other = (run_of(project, as_csv(LOGS), "length") for _ in range(2))
    editor.post(f"{run.get_absolute_url()}rename/", {"name": "  March\0  logs "})
    assert fresh(run).name == "March\ufffd logs"
    assert "cannot be blank" in editor.post(f"{run.get_absolute_url()}rename/", {"name": " "}).text
    rename = f"{other.version.dataset.get_absolute_url()}rename/"
    assert "already a dataset named" in editor.post(rename, {"name": "logs"}).text
    assert "April" in editor.post(rename, {"name": "April"}, follow=True).text


def test_a_stored_dataset_is_evaluated_on_the_ticked_outputs(project, editor):
    dataset = store(project, "question,answer_a,answer_b\nq,x,y\n").dataset
    address = f"{dataset.get_absolute_url()}evaluate/"
    assert "No column has the ground truth role" in editor.get(address).text
    editor.post(address, {"evaluator": "length", "output": 1})
    assert list(Run.objects.values_list("name", "output")) == [("logs: answer_b", "answer_b")]


def test_deleting_a_run_on_a_sample_spares_one_on_a_sample_of_that(api, editor):
    (first,) = api.start(api.dataset(questions(40)), evaluators=["f1_score"], sample=20)
    editor.post(f"/p/default/runs/{first['run']}/repeat/", {"evaluator": "f1_score", "sample": 5})
    api("DELETE", f"runs/{api.finished(first)['run']}")
    assert [run["metrics"]["f1_score"]["scored"] for run in api.every("runs")] == [5]


def test_the_date_that_stands_for_never_can_be_drawn(project, editor):
    rows = [{"answer": "a", "topic": n % 2, "until": "9999-12-31" if n % 3 else "2026-03-01"} for n in range(60)]
    run = run_of(project, as_csv(rows), "length")
    assert "9999" in editor.get(run.get_absolute_url(), {"by": "until"}).text
    assert editor.get(run.version.dataset.get_absolute_url(), {"f": "topic = 1"}).status_code == 200


def test_a_cards_bars_follow_its_metric_to_a_new_name(api, project, editor):
    run = run_of(project, as_csv([{"answer": "a", "expected": "a", "f1_score": n / 10} for n in range(1, 9)]))
    editor.get(run.get_absolute_url())
    api("POST", f"runs/{run.id}/evaluators", {"evaluators": ["f1_score"]})
    work()
    card = editor.get(run.get_absolute_url()).context["cards"][0]
    assert card["name"] == "f1_score (existing)"
    assert all("(existing)" in each for (each,) in json.loads(card["figure"])["data"][0]["customdata"])


def test_a_scatters_interval_widens_with_groups(project, editor):
    rows = [{"question": f"q{n}", "score_a": n, "score_b": n * 7 % 20} for n in range(20)] * 25
    address = run_of(project, as_csv(rows)).get_absolute_url()
    alone, grouped = (
        re.findall(
            r"-?\d\.\d+", editor.get(address, {"chart": "scatter", "group": group}).context["chart"]["correlation"]
        )
        for group in ("", SAME_INPUTS)
    )
    assert (alone[0] == grouped[0], float(grouped[1]) < float(alone[1]) - 0.2) == (True, True)
