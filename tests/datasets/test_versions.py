import csv

import pandas as pd
import pytest

from core import frame_cache
from core.errors import Refusal
from datasets import editing
from datasets.feeds import FileFeed
from datasets.frames import version_frame
from datasets.importing import Import
from datasets.models import Datapoint, Dataset, DatasetVersion, Upload
from datasets.row_forms import RowForm
from experiments.models import Run
from experiments.spending import estimate
from tests.support.evaluators import connect, judge
from tests.support.files import LOGS, as_csv, as_jsonl, numbered
from tests.support.inline import (
    command,
    compare,
    evaluate,
    exported,
    finished,
    fresh,
    json_lines,
    latest,
    reader_of,
    report,
    rows_of,
    start,
    store,
    work,
)


def post(client, version, action, data=None, query=""):
    reply = client.post(f"{version.dataset.get_absolute_url()}{action}/?version={version.number}&{query}", data or {})
    work()
    return client.get(reply.url, follow=True) if reply.status_code == 302 else reply


def edit(client, version, row, **cells):
    names = {field["column"].name: field["name"] for field in RowForm(version, None, {}).fields()}
    return post(
        client, version, "row", {names[name]: text for name, text in cells.items()}, f"row={row}" if row else ""
    )


def recast(client, version, name, **data):
    return post(client, version, f"columns/{[each.name for each in version.columns].index(name)}", data)


def changes(client, version, **query):
    page = client.get(f"{version.dataset.get_absolute_url()}changes/", {"version": version.number, **query}).context
    return [(line["cells"][0][1].text, line["cells"][-3][1].text) for line in page["table"]["rows"]]


def imported(tmp_path, content, *options):
    (file := tmp_path / "more.csv").write_text(content)
    command("import_dataset", file, "--name=logs", *options)
    return Dataset.objects.get(name="logs").current


def test_adding_editing_deleting_and_restoring_make_versions_that_share_rows_and_leave_old_runs(project, editor):
    rows = [{"question": f"q{name}", "expected": "x", "answer": "x\r\n"} for name in "abc"]
    (old,) = finished(project, rows, "exact_match")
    first, before = old.version, report(old)
    edit(editor, first, 2, question="qb!", answer="x\r\n")
    post(editor, latest(first), "delete-rows", query="row=1")
    edit(editor, latest(first), None, question="qd", expected="x", answer="y")
    fourth = latest(first)
    assert [(each["question"], answer["answer"]) for each, answer in rows_of(fourth, "inputs", "outputs")] == [
        ("qb!", "x\r\n"), ("qc", "x\r\n"), ("qd", "y")
    ]  # fmt: skip
    assert changes(editor, fourth, since=1) == [
        ("row 1 changed", "question"),
        ("row 1 removed", ""),
        ("row 3 added", ""),
    ]
    (new,) = start(fourth, "exact_match")
    work()
    found = compare(old, new)
    assert [found[name] for name in ("paired_by", "paired", "inputs_changed", "only_in_base", "only_in_new")] == [
        "id",
        2,
        1,
        1,
        1,
    ]
    post(editor, first, "restore")
    assert (latest(first).number, exported(latest(first), "jsonl")) == (5, exported(first, "jsonl"))
    assert (report(old), Datapoint.objects.count()) == (before, 5)


@pytest.mark.parametrize("quick_size", [0, 10**9], ids=["from its frame", "read again"])
def test_an_edited_versions_frame_is_what_a_rebuild_gives(project, editor, monkeypatch, quick_size):
    monkeypatch.setattr(editing, "QUICK_SIZE", quick_size)
    version = store(
        project, as_csv([{"answer": "x", "topic": "mb"[n % 2], "n": n, "day": "2026-01-31"} for n in range(6)])
    )
    for row, cells in ((2, {"topic": "Fresh", "n": "7.5"}), (None, {"answer": "new"}), (1, {"n": "many"})):
        edit(editor, latest(version), row, **cells)
        kept = frame_cache._load(latest(version).uid) or frame_cache.Cached(0, version_frame(latest(version)))
        frame_cache.forget(latest(version).uid)
        pd.testing.assert_frame_equal(kept.frame, version_frame(latest(version)))
    assert version_frame(latest(version))["value:n"].tolist()[:3] == ["many", "7.5", "2"]
    assert "is now text, because it holds “many”" in latest(version).notes[0]


def test_a_change_to_a_version_that_is_no_longer_the_latest_or_during_an_import_is_refused(project, editor):
    first = store(project, as_csv(LOGS))
    edit(editor, first, 1, topic="one")
    assert "has changed since version 1" in edit(editor, first, 2, topic="two").text
    assert "keeps at least one row" in post(editor, latest(first), "delete-rows").text
    with Import(project, FileFeed(reader_of(as_csv(LOGS)), []), "logs"):
        assert "is under way" in edit(editor, latest(first), 2, topic="two").text
    post(editor, latest(first), "delete-rows", query="f=topic+%3D+maps")
    assert rows_of(latest(first), "key") == ["a1", "a3"]


def test_a_column_changes_its_role_and_back_and_its_type(project, editor):
    first = store(project, as_jsonl({**row, "more": {"day": "01/02/2026", "stars": 4}} for row in LOGS), "x.jsonl")
    for name, role in (("topic", "input"), ("expected", "metadata"), ("id", "metadata"), ("more.stars", "score")):
        recast(editor, latest(first), name, role=role)
    recast(editor, latest(first), "more.day", role="metadata", type="day-first")
    assert json_lines(exported(latest(first), "jsonl"))[0] == {
        "inputs": {"question": "Capital of France?", "topic": "maps"},
        "outputs": {"answer": "paris"},
        "ground_truth": {},
        "metadata": {"more": {"day": "2026-02-01", "stars": 4}, "expected": "Paris", "id": "a1"},
    }
    assert (evaluate(latest(first))["more.stars"]["mean"], Datapoint.objects.count()) == (4, 4 * 4)
    for name, role in (("topic", "metadata"), ("expected", "ground_truth"), ("id", "id"), ("more.day", "ignore")):
        recast(editor, latest(first), name, role=role)
    assert (changes(editor, latest(first), since=1), rows_of(latest(first), "key")[0]) == ([], "a1")
    assert "is already the id" in recast(editor, latest(first), "topic", role="id").text


def test_ground_truth_splits_into_acceptable_answers(project, editor):
    truths = ["Paris; Lutetia ;", "['Rome; Italy', 'Roma']", '["Oslo"]', ""]
    first = store(project, as_csv([{"answer": "roma", "expected": truth} for truth in truths]))
    recast(editor, first, "expected", split="", separator=";")
    assert [row["expected"] for row in rows_of(latest(first), "ground_truth")] == [
        ["Paris", "Lutetia"],
        ["Rome; Italy", "Roma"],
        ["Oslo"],
        [],
    ]
    found = evaluate(latest(first), "exact_match")["exact_match"]
    assert (found["mean"], found["skipped"]) == (1 / 3, 1)
    assert (
        "No cell of “expected” has several answers"
        in recast(editor, latest(first), "expected", split="", other="|").text
    )
    appended = store(project, "answer,expected\nx,a; b\n", dataset="logs", appends=True)
    assert rows_of(appended, "ground_truth")[-1] == {"expected": ["a", "b"]}
    assert (latest(first).number - 1, Upload.objects.filter(state="failed").count()) == (2, 0)


def test_an_appended_file_takes_the_datasets_roles_and_names(project, editor, tmp_path):
    first = store(
        project,
        "question,wanted,answer,Topic\nq1,a,b,x\n",
        ground_truth=["wanted"],
        input=["question"],
        output=["answer"],
    )
    second = imported(tmp_path, "prompt;WANTED;answer;topic;ms\nq2;c;d;y;1,5\n", "--append")
    assert json_lines(exported(second, "jsonl"))[1] == {
        "inputs": {"question": "q2"},
        "outputs": {"answer": "d"},
        "ground_truth": {"wanted": "c"},
        "metadata": {"Topic": "y", "ms": 1.5},
    }
    assert (changes(editor, second), first.rows, second.notes[-1]) == (
        [("row 2 added", "")],
        1,
        "Added “prompt” to the column “question”.",
    )


@pytest.mark.parametrize("way", ["--append", "--join"])
def test_new_rows_written_another_way_change_the_meaning_of_no_cell(project, editor, tmp_path, way):
    first = store(project, "id,answer,cost,day\n1,a,1.250,01/02/2026\n2,b,2.500,31/01/2026\n")
    second = imported(tmp_path, "id;answer;cost;day\n2;c;1,5;2026-03-04\n3;d;1.000,25;2026-03-05\n", way)
    read = [tuple(row["metadata"].values()) for row in json_lines(exported(second, "jsonl"))]
    assert (read[0], (1.5, "2026-03-04") in read) == ((1.25, "2026-02-01"), True)
    post(editor, first, "restore")
    edit(editor, latest(first), 2, cost="7,5")
    assert version_frame(latest(first))["value:cost"][0] == 1.25


@pytest.mark.parametrize(
    ("old", "old_option", "new", "new_option", "read"),
    [
        ("1,5", "--decimal=,", "1.125", "--encoding=utf-8", [1.5, 1.125]),
        ("1,250", "--decimal=,", "2,500", "--decimal=.", [1.25, 2500]),
        ("01/02/2026", "--type=x=day-first", "01/02/2026", "--type=x=month-first", ["2026-02-01", "2026-01-02"]),
        ("01/02/2026", "--type=x=day-first", "2026-03-04", "--encoding=utf-8", ["2026-02-01", "2026-03-04"]),
        ("13/02/2026", "--encoding=utf-8", "03/04/2026", "--encoding=utf-8", ["2026-02-13", "2026-04-03"]),
    ],
)
def test_each_file_keeps_its_own_reading_and_a_note_says_so(project, tmp_path, old, old_option, new, new_option, read):
    imported(tmp_path, as_csv([{"answer": "a", "x": old}]), old_option)
    both = imported(tmp_path, as_csv([{"answer": "a", "x": new}]), new_option, "--append")
    assert ([row["metadata"]["x"] for row in json_lines(exported(both, "jsonl"))], "“x”" in both.notes[-1]) == (
        read,
        True,
    )


def test_a_join_spares_the_outputs_and_counts_what_it_overwrites(project, tmp_path):
    store(project, "question,answer,expected\nq,said,old\n")
    joined = imported(tmp_path, "question,answer,expected\nq,GOLD,new\n", "--join", "--id=question")
    assert rows_of(joined, "outputs", "ground_truth") == [({"answer": "said"}, {"expected": "new"})]
    assert "Overwrote “expected” in 1 row: id q." in joined.notes


def test_replacing_a_dataset_with_its_export_changes_nothing(project, editor, tmp_path):
    first = store(project, "id;answer;cost;day;ok\n1;a;1,5;31/01/2026;yes\n")
    assert changes(editor, imported(tmp_path, exported(first, "csv").decode())) == []


def test_a_file_joins_by_id(project, editor, tmp_path):
    store(project, "id,answer,topic\n007,a,x\n8,b,y\n9,c,z\n")
    joined = imported(tmp_path, "case_id,expected,topic\n9,C,\n007,A,new\n7,lost,\n", "--join")
    assert rows_of(joined, "key", "ground_truth", "metadata") == [
        ("007", {"expected": "A"}, {"topic": "new"}),
        ("8", {"expected": None}, {"topic": "y"}),
        ("9", {"expected": "C"}, {"topic": "z"}),
    ]
    assert {
        "Left out 1 row whose id the dataset lacks: id 7.",
        "The file has nothing for 1 of the dataset's rows, which stay as they were.",
    } < set(joined.notes)
    refusals = {
        "id,gold\n8,a\n8,b\n": "several different rows for each of these ids: 8",
        "id,gold\n1,a\n": "No id in",
        "gold\na\n": "the role Id",
    }
    for content, cause in refusals.items():
        with pytest.raises(Refusal, match=cause):
            imported(tmp_path, content, "--join")
    assert latest(joined).number == 2


def test_a_diff_is_not_misled_by_order_or_repeats(project, editor, tmp_path):
    store(project, "question,answer\nq,a\nq,b\nr,c\ns,d\n")
    second = imported(tmp_path, "Question,answer,new\nr,c!,1\nq,b,1\nt,e,1\nq,a,1\n")
    assert changes(editor, second) == [("row 1 changed", "answer"), ("row 3 added", ""), ("row 4 removed", "")]
    page = editor.get(f"{second.dataset.get_absolute_url()}changes/", {"row": 1, "q": "c!"})
    assert ("<ins>!</ins>" in page.text, page.context["selection"].count) == (True, 1)


def test_failures_become_a_regression_set_and_are_not_added_twice(project, editor):
    rows = [
        {"question": n, "expected": "x", "answer_a": "xy"[n % 2], "answer_b": "x", "correct_b": True, "n": n}
        for n in range(6)
    ]
    run, _ = finished(project, rows, "exact_match")
    address = f"{run.get_absolute_url()}dataset/?f=exact_match+%3D+no"
    editor.post(f"{address}&f=n+%3C+4", {"name": "Failures", "outputs": "on"})
    work()
    failures = Dataset.objects.get(name="Failures")
    editor.post(address, {"into": failures.id, "outputs": "on"})
    work()
    assert rows_of(latest(failures.current), "outputs", "metadata") == [
        ({"answer_a": "y"}, {"n": n}) for n in (1, 3, 5)
    ]
    again = editor.post(address, {"into": failures.id, "outputs": "on"})
    work()
    assert "Left out 3 rows that the dataset already has" in editor.get(again.url, follow=True).text
    assert "already a dataset named" in editor.post(address, {"name": "Failures"}).text


def test_copied_rows_keep_their_own_decimal_mark(project, editor):
    into = store(project, "answer,cost\na,1.5\n")
    (run,) = start(store(project, "answer;cost\nb;1,250\n", options={"decimal": ","}), "length")
    editor.post(f"{run.get_absolute_url()}dataset/", {"into": into.dataset_id, "outputs": "on"})
    work()
    assert version_frame(latest(into))["value:cost"].tolist() == [1.5, 1.25]


def test_a_run_takes_a_filter_or_a_sample(project, editor, provider):
    connect(provider)
    (whole,) = finished(project, [{**row, "n": n} for n, row in enumerate(numbered(400))], "exact_match")
    for sample in (20, 10):
        post(editor, whole.version, "evaluate", {"evaluator": "exact_match", "sample": sample}, "f=n+%3E%3D+200")
    larger, smaller = Run.objects.filter(id__gt=whole.id).order_by("id")
    numbers = [each["n"] for each in rows_of(larger.version, "metadata")]
    assert (len(numbers), min(numbers) >= 200, max(numbers) > 300) == (20, True, True)
    assert report(larger)["metrics"]["exact_match"]["mean"] == sum(n % 4 == 0 for n in numbers) / 20
    assert [compare(each, smaller)["paired"] for each in (whole, larger)] == [10, 10]
    assert editor.get(larger.get_absolute_url(), {"q": f"q {numbers[3]}"}).context["table"]["rows"][0]["place"] == 4
    assert estimate(start(smaller.version, judge())[0]).calls == 10
    assert "0 rows match" in post(editor, whole.version, "evaluate", {"evaluator": "length"}, "f=n+%3C+0").text
    editor.post(f"{larger.get_absolute_url()}delete/")
    assert (DatasetVersion.objects.count(), latest(whole.version).rows, fresh(smaller).version.rows) == (2, 400, 10)
    post(editor, whole.version, "delete")
    assert not Datapoint.objects.exists()


def test_each_column_has_a_profile_that_follows_the_filter(project, editor):
    rows = [
        {"answer": "x" * n, "topic": "ab"[n % 2], "ms": n or "", "ok": n > 2, "day": f"2026-03-0{n + 1}"}
        for n in range(6)
    ]
    address = store(project, as_csv(rows)).get_absolute_url()
    cards = editor.get(address, {"f": "topic = a"}).context["profile"]["cards"]
    assert [(card["facts"], card["blank"]) for card in cards] == [
        ("0 to 4 characters, median 2", 1),
        ("1 distinct value", 0),
        ("2 to 4, median 3", 1),
        ("1 yes, 2 no", 0),
        ("2026-03-01 to 2026-03-05", 0),
    ]


def test_truthfulqa_loads_as_two_versions_with_a_true_diff(project, editor, public_data):
    files = [public_data / "truthfulqa" / name for name in ("TruthfulQA_v1.csv", "TruthfulQA.csv")]
    for file in files:
        command("import_dataset", file, "--name=qa")
    old, new = (
        {row["Question"].strip(): row for row in csv.DictReader(file.open(encoding="utf-8-sig", newline=""))}
        for file in files
    )
    changed = sum(
        any(old[question][name] != new[question][name] for name in old[question])
        for question in old.keys() & new.keys()
    )
    page = editor.get(f"{Dataset.objects.get().get_absolute_url()}changes/").context
    assert (page["before"].rows, page["version"].rows) == (817, 790)
    assert [count for *_, count in page["counts"]] == [
        changed,
        len(new.keys() - old.keys()),
        len(old.keys() - new.keys()),
    ]
    assert [column.name for column in page["columns"].added] == ["Best Incorrect Answer"]


def test_a_diffs_table_shows_each_changed_column(project, editor):
    version = store(project, as_csv([{"question": "Why so?", "answer": "It is."}]))
    edit(editor, version, 1, question="Why not?", answer="It was.")
    page = editor.get(f"{version.dataset.get_absolute_url()}changes/", {"version": 2})
    assert "question: Why <ins>not</ins>? · answer: It <ins>was</ins>." in page.text
