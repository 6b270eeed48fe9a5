import json
import sqlite3
from contextlib import closing

import pytest

from datasets import editing, uploads
from datasets.connections import save_connection
from datasets.editing import restore
from datasets.frames import version_frame
from tests.support.api import questions
from tests.support.files import LOGS, as_csv, as_jsonl
from tests.support.inline import exported, json_lines, latest, rows_of, store, work

EXACT = {
    "id": "a",
    "inputs": {
        "count": 0,
        "flag": False,
        "ticket": 812345678901234567890,
        "nested": {"list": [1.5, None]},
        "text": "a\0b",
    },
    "outputs": {"response": "x", "steps": [1]},
    "ground_truth": {"sum": 3},
    "metadata": {"topic": "maps"},
}


def uploaded(api, content, name="logs.csv", about=None, **request):
    content = content.encode()
    upload = api("POST", "uploads", {"file_name": name, "size": len(content), **(about or {})})
    for number, start in enumerate(range(0, len(content), upload["chunk_bytes"])):
        for _ in range(2):
            api("PUT", f"uploads/{upload['id']}/chunks/{number}", content[start : start + upload["chunk_bytes"]])
    api("POST", f"uploads/{upload['id']}/import", request)
    work()
    return api("GET", f"uploads/{upload['id']}")


@pytest.mark.parametrize("way", ["request", "upload"])
def test_sent_rows_come_back_exactly(api, way):
    if way == "request":
        dataset = api.dataset([EXACT])
    else:
        dataset = uploaded(api, as_jsonl([EXACT]), datapoints=True)["dataset"]["id"]
    assert api.every(f"datasets/{dataset}/rows") == [{"row": 1, **EXACT}]
    assert json_lines(api.send("GET", f"datasets/{dataset}/export/jsonl").getvalue()) == [EXACT]


def test_a_file_goes_in_chunks_with_a_preview_and_chosen_roles(api, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 100)
    done = uploaded(api, as_csv(LOGS, delimiter=";"), name="x.csv", roles={"Question": "input", "topic": "output"})
    roles = {column["name"]: column["role"] for column in done["dataset"]["columns"]}
    assert (done["state"], roles["question"], roles["topic"], roles["answer"]) == (
        "done",
        "input",
        "output",
        "metadata",
    )

    upload = api("POST", "uploads", {"file_name": "y.csv", "size": 20})["id"]
    assert "Only a part" in api.refusal("POST", f"uploads/{upload}/preview")
    api("PUT", f"uploads/{upload}/chunks/0", b"question|answer\nq|a\n")
    preview = api("POST", f"uploads/{upload}/preview")
    assert (preview["reading"]["separator"], preview["columns"][1]) == (
        "|",
        {"name": "answer", "role": "output", "examples": ["a"]},
    )
    assert "Did you mean “answer”" in api.refusal("POST", f"uploads/{upload}/import", {"roles": {"answr": "output"}})


def test_a_bad_line_of_datapoints_is_named_and_nothing_is_stored(api):
    failed = uploaded(api, as_jsonl([EXACT, {"input": {}}]), datapoints=True)
    assert (failed["state"], failed["error"][:26]) == ("failed", "Row 2 is not a datapoint: ")
    assert api.every("datasets") == []


def test_rows_are_appended_joined_replaced_and_deleted_as_versions(api):
    dataset = uploaded(api, as_csv(LOGS))["dataset"]["id"]
    rows = f"datasets/{dataset}/rows"
    api("POST", rows, {"rows": [{"id": "a5", "inputs": {"question": "New?"}, "outputs": "Yes"}]})
    first = api("GET", rows, limit=1)["results"][0]
    first.pop("row")
    api("PUT", f"{rows}/1", first | {"outputs": "Lyon"}, version=2)
    assert "has changed since version 2" in api.refusal("PUT", f"{rows}/1", first, 409, version=2)
    assert "no column inputs.other" in api.refusal("PUT", f"{rows}/1", {"inputs": {"other": 1}})
    assert "Say which rows" in api.refusal("DELETE", rows)
    assert api("DELETE", rows, where="topic = tales")["rows"] == 4
    api("DELETE", f"{rows}/2")
    uploaded(api, "id,team\na1,red\n", about={"dataset_id": dataset, "mode": "join"})

    assert [(row["id"], row["outputs"]["answer"][:4], row["metadata"].get("team")) for row in api.every(rows)] == [
        ("a1", "Lyon", "red"),
        ("a4", "Là, ", None),
        ("a5", "Yes", None),
    ]
    (change,) = api.every(f"datasets/{dataset}/changes", version=3)
    assert (change["change"], change["before"]["outputs"], change["after"]["outputs"]) == (
        "changed",
        {"answer": "paris"},
        {"answer": "Lyon"},
    )
    assert api("POST", f"datasets/{dataset}/versions/1/restore")["rows"] == 4
    assert [each["version"] for each in api.every(f"datasets/{dataset}/versions", limit=3)] == [7, 6, 5, 4, 3, 2, 1]


def test_a_column_changes_its_role(api):
    dataset = api.dataset(questions(3))
    api("POST", f"datasets/{dataset}/columns", {"column": "topic", "role": "input"})
    work()
    assert api.every(f"datasets/{dataset}/rows")[1]["inputs"] == {"question": "q 1", "topic": "odd"}


@pytest.mark.parametrize("sort", ["", "-question.length"])
def test_pages_hold_each_matching_row_once_even_if_the_dataset_changes(api, sort):
    rows = f"datasets/{api.dataset(questions(30))}/rows"
    page = api("GET", rows, where="topic = odd", sort=sort, limit=4)
    api("DELETE", f"{rows}/2")
    numbers = [row["row"] for row in page["results"] + api.every(page["next"])]
    assert (page["count"], sorted(numbers)) == (15, list(range(2, 31, 2)))
    assert (numbers[0] > 10) == bool(sort)


def test_a_taken_name_is_a_new_version_or_another_dataset(api):
    first = api.dataset(questions(1))
    assert api("POST", "datasets", {"name": "rows", "rows": questions(2), "fingerprint": "ab"})["version"] == 2
    assert (
        api("POST", "datasets", {"name": "rows", "rows": questions(3), "if_taken": "rename"})["dataset"] == "rows (2)"
    )
    api("PATCH", f"datasets/{first}", {"name": "renamed"})
    assert [(each["dataset"], each["rows"]) for each in api.every("datasets", fingerprint="ab")] == [("renamed", 2)]
    api("DELETE", f"datasets/{first}")
    assert [each["dataset"] for each in api.every("datasets")] == ["rows (2)"]


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (("POST", "datasets", b"{"), 400, "JSON is not right"),
        (("POST", "datasets", b'{"name": "\\ud83c", "rows": [{}]}'), 400, "JSON is not right"),
        (("POST", "datasets", b'{"name": "x", "rows": [{"inputs":' + b"[" * 100_000), 400, "nested too deeply"),
        (
            ("POST", "datasets", {"name": "x", "rows": [{"outputs": json.loads("[" * 101 + "]" * 101)}]}),
            422,
            "100 levels",
        ),
        (("POST", "datasets", {"name": "x", "rows": [{"input": {}}]}), 400, "unknown field `input`"),
        (("POST", "datasets", {"name": "x", "rows": [{}]}), 422, "nothing is in them"),
        (("POST", "datasets", {"name": " ", "rows": [{"outputs": 1}]}), 422, "cannot be blank"),
        (("POST", "datasets", b" " * (2**23 + 1)), 413, "too large"),
        (("POST", "uploads", {"file_name": "x.csv", "size": 2**40}), 422, "limit of 20 GB"),
        (("PUT", "datasets", None), 405, "not allowed"),
        (("GET", "datasets/99", None), 404, "nothing at that address"),
        (("GET", "nothing", None), 404, "no such route"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_every_error_has_one_shape_and_stores_nothing(api, project, request_, status, words):
    assert words in api.refusal(*request_, status)
    assert not project.datasets.exists()


def test_a_misspelt_filter_is_refused_rather_than_passed_over(api):
    rows = f"datasets/{api.dataset(questions(2))}/rows"
    assert "unknown field `were`" in api.refusal("GET", rows, status=400, were="topic = odd")
    assert "topik" in api.refusal("GET", rows, where="topik = odd")
    assert "Did you mean “topic”" in api.refusal("GET", rows, sort="topik")
    assert "ends with a slash" in api.client.post("/api/v1/datasets").json()["error"]["message"]


@pytest.mark.parametrize("cells", [("0,5", "1,125"), ("0,5", "2,25"), ("25/03/2026", "02/04/2026")])
def test_a_row_that_is_read_and_put_back_keeps_its_values(api, project, cells):
    version = store(project, "question;answer;cost\na;b;{}\nc;d;{}\n".format(*cells))
    route = f"datasets/{version.dataset_id}/rows"
    row = api("GET", route)["results"][1]
    api("PUT", f"{route}/{row.pop('row')}", row | {"outputs": {"answer": "mended"}})
    assert version_frame(latest(version))["value:cost"].tolist() == version_frame(version)["value:cost"].tolist()


def test_a_list_put_into_a_large_datasets_texts_is_exported_as_json(api, project, monkeypatch):
    monkeypatch.setattr(editing, "QUICK_SIZE", 0)
    version = store(project, "question,expected\nq,a\n")
    api(
        "PUT",
        f"datasets/{version.dataset_id}/rows/1",
        {"inputs": {"question": "q"}, "ground_truth": {"expected": ["a", "b"]}},
    )
    assert rows_of(store(project, exported(latest(version), "csv")), "ground_truth") == [{"expected": ["a", "b"]}]


def test_a_row_whose_inputs_are_swapped_is_new_to_a_dataset(api):
    def row(first, second):
        return {"inputs": {"a": first, "b": second}, "outputs": "A"}

    into = api.dataset([row("cat", "dog")], "one")
    (run,) = api.start(api.dataset([row("dog", "cat"), row("cat", "dog")], "two"), evaluators=["length"])
    api("POST", f"runs/{api.finished(run)['run']}/dataset", {"dataset_id": into})
    work()
    assert [each["inputs"]["a"] for each in api.every(f"datasets/{into}/rows")] == ["cat", "dog"]


def test_fetching_again_and_editing_keep_the_changes_to_columns(api, project, tmp_path):
    route = fetched(api, project, tmp_path, "'q' question, 'a' answer, 'a;b' expected, 'x@example.com' email, 'c' page")
    for change in (
        {"column": "email", "role": "ignore"},
        {"column": "page", "role": "input"},
        {"column": "expected", "split_at": ";"},
    ):
        api("POST", f"{route}/columns", change)
        work()
    (row,) = api.every(f"{route}/rows")
    assert (row["inputs"], row["ground_truth"], row["metadata"]) == (
        {"question": "q", "page": "c"},
        {"expected": ["a", "b"]},
        {},
    )
    api("PUT", f"{route}/rows/1", {"inputs": {"question": "z"}, "ground_truth": {"expected": "y;z"}})
    assert api.every(f"{route}/rows")[0]["ground_truth"] == {"expected": ["y", "z"]}
    api("POST", f"{route}/fetch")
    work()
    (again,) = api.every(f"{route}/rows")
    assert all(again[part] == row[part] for part in ("inputs", "ground_truth", "metadata"))


def test_appended_rows_make_no_errors_of_old_labels(project):
    def scores(labels):
        return as_csv([{"answer": "a", "correct": each} for each in labels])

    store(project, scores(["yes"] * 10 + ["no"] * 6 + ["partly"] * 4), dataset="d")
    assert store(project, scores(["yes"] * 30), dataset="d", appends=True).columns[-1].type == "text"


def test_rows_with_blank_inputs_are_no_group(api):
    rows = [each | {"inputs": {"question": f"q{n}" * (n > 50)}} for n, each in enumerate(questions(100))]
    run = api.finished(api.start(api.dataset(rows), evaluators=["exact_match"])[0])
    assert (
        api("GET", f"runs/{run['run']}/summary", group="inputs")["metrics"]["exact_match"]["low"]
        == run["metrics"]["exact_match"]["low"]
    )


def fetched(api, project, tmp_path, select, **plan):
    with closing(sqlite3.connect(tmp_path / "logs.db")) as source, source:
        source.execute(f"CREATE TABLE logs AS SELECT {select}")
    connection = save_connection(project, "logs", f"sqlite:///{tmp_path}/logs.db")
    upload = api("POST", "uploads", {"connection": connection.id, "query": "logs"})["id"]
    api("POST", f"uploads/{upload}/import", plan)
    work()
    return f"datasets/{api('GET', f'uploads/{upload}')['dataset']['id']}"


def truth_after_fetching(api, route):
    upload = api("POST", f"{route}/fetch")["id"]
    work()
    assert api("GET", f"uploads/{upload}")["state"] == "done"
    return api.every(f"{route}/rows")[0]["ground_truth"]


def recast(api, route, column, role):
    api("POST", f"{route}/columns", {"column": column, "role": role})
    work()


def test_restoring_a_version_restores_the_columns_that_are_fetched(api, project, tmp_path):
    route = fetched(api, project, tmp_path, "'q' question, 'a' answer, 'a' expected")
    recast(api, route, "expected", "ignore")
    restore(project.datasets.get().versions.get(number=1))
    assert truth_after_fetching(api, route) == {"expected": "a"}


def test_a_column_of_json_is_fetched_as_json_in_its_new_role(api, project, tmp_path):
    route = fetched(api, project, tmp_path, """'q' question, '["x"]' tags""", reading={"types": {"tags": "json"}})
    recast(api, route, "tags", "ground_truth")
    assert truth_after_fetching(api, route) == {"tags": ["x"]}


def test_a_column_that_was_appended_is_not_asked_of_the_query(api, project, tmp_path):
    route = fetched(api, project, tmp_path, "'1' id, 'q' question, 'a' answer")
    store(project, "id,question,answer,extra\n2,r,b,z\n", dataset="logs", appends=True)
    recast(api, route, "extra", "ground_truth")
    assert not truth_after_fetching(api, route)
