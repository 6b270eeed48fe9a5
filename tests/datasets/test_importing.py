from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.utils import timezone

from core.errors import Refusal
from datasets.actions import visible_datasets
from datasets.frames import version_frame
from datasets.importing import Import
from datasets.models import Datapoint, Dataset, DatasetVersion
from tests.support.files import LOGS, as_csv, as_jsonl, numbered
from tests.support.inline import reader_of, store, work


def rows_of(version, *fields):
    return list(version.datapoints().order_by("number").values_list(*fields, flat=len(fields) == 1))


def test_each_role_has_its_field(project):
    version = store(project, as_csv(LOGS))
    assert rows_of(version, "key", "inputs", "outputs", "ground_truth", "metadata")[0] == (
        "a1",
        {"question": "Capital of France?"},
        {"answer": "paris"},
        {"expected": "Paris"},
        {"topic": "maps"},
    )
    assert version.notes == ["“expected” is blank in 1 row. Evaluators that need it skip them."]


def test_nested_columns_are_taken_out_and_the_rest_keeps_its_shape(project):
    record = {"bot": {"reply": "hi", "usage": {"tokens": 3}}, "a.b": "exact", "a": {"b": "nested"}, "secret": "x"}
    version = store(project, as_jsonl([record]), "x.jsonl", output=["Bot.Reply"], input=["a.b"], ignore=["secret"])
    assert rows_of(version, "inputs", "outputs", "metadata") == [
        ({"a.b": "exact"}, {"bot.reply": "hi"}, {"bot": {"usage": {"tokens": 3}}, "a": {"b": "nested"}})
    ]


def test_a_path_leads_into_json_in_a_cell_and_into_lists(project):
    content = as_csv([{"q": "x", "response": '{"choices": [{"text": "hi"}]}'}])
    assert rows_of(store(project, content, output=["response.choices.0.text"]), "outputs") == [
        {"response.choices.0.text": "hi"}
    ]


@pytest.mark.parametrize(
    "record",
    [
        {
            "messages": [
                {"role": "system", "content": "s"},
                {"role": "user", "content": "q"},
                {"role": "assistant", "content": "Paris"},
            ]
        },
        {
            "prompt": "q",
            "response": {
                "object": "chat",
                "created": 1,
                "choices": [{"message": {"role": "assistant", "content": "Paris"}}],
            },
        },
    ],
    ids=["chat", "completion"],
)
def test_the_texts_inside_a_providers_log_are_found(project, record):
    ((inputs, outputs),) = rows_of(store(project, as_jsonl([record]), "x.jsonl"), "inputs", "outputs")
    assert (list(inputs.values()), list(outputs.values())) == (["q"], ["Paris"])


def test_a_column_that_begins_late_is_offered(project):
    version = store(project, as_jsonl([{"answer": "x"}] * 3000 + [{"answer": "x", "expected": "x"}]), "x.jsonl")
    assert rows_of(version, "ground_truth")[-1] == {"expected": "x"}


@pytest.mark.parametrize(
    ("answer", "expected", "caution"),
    [
        ("1.0", "1", "1.0"),
        ("Paris", '["Paris", "Lutetia"]', "a list"),
        ("x", "#N/A", "spreadsheet"),
        (["x"], "x", "JSON text"),
    ],
)
def test_texts_that_would_score_misleadingly_are_noted(project, answer, expected, caution):
    (note,) = store(project, as_jsonl([{"answer": answer, "expected": expected}]), "x.jsonl").notes
    assert caution in note


def test_one_column_can_have_two_roles(project):
    version = store(project, as_csv(LOGS), output=["expected"], ground_truth=["expected"])
    assert rows_of(version, "outputs", "ground_truth")[0] == ({"expected": "Paris"}, {"expected": "Paris"})


def test_a_key_may_first_appear_far_down(project):
    version = store(project, as_jsonl([{"a": "x"}] * 6000 + [{"late": "y", "n": 2}]), "x.jsonl", output=["late"])
    assert rows_of(version, "outputs")[-2:] == [{"late": None}, {"late": "y"}]
    assert version_frame(version)["value:n"].dropna().to_dict() == {6000: 2}


def test_awkward_values_are_stored_exactly(project):
    line = '{"id": "a\\u0000", "answer": 1.50, "question": "l\\u0000r", '
    line += '"z": 123456789012345678901234567890, "b\\u0000": 1e2}'
    version = store(project, line, "x.jsonl")
    ((key, inputs, outputs, metadata),) = rows_of(version, "key", "inputs", "outputs", "metadata")
    assert (key, inputs, outputs) == ("a\ufffd", {"question": "l\0r"}, {"answer": "1.50"})
    assert list(metadata.items()) == [("z", 123456789012345678901234567890), ("b\0", 100)]


def test_the_inputs_hash_ignores_names_order_and_how_the_file_was_saved(project):
    first = store(project, as_csv([{"a": "é\r\nx", "b": "2"}, {"a": "other", "b": "2"}]), input=["a", "b"])
    second = store(project, as_jsonl([{"n": 2, "text": "e\u0301\nx "}]), "x.jsonl", input=["n", "text"])
    (same, other), (again,) = rows_of(first, "inputs_hash"), rows_of(second, "inputs_hash")
    assert same == again != other


def test_repeated_ids_are_kept_and_named(project):
    version = store(project, "id,answer\n7,a\n7,b\n,c\n", id=["id"], output=["answer"])
    assert rows_of(version, "key") == ["7", "7", "row 3"]
    assert version.notes == ["Kept every row, although these ids are repeated: 7."]


def test_a_missing_column_is_named_with_the_ones_there_are(project):
    with pytest.raises(Refusal, match=r"logs.csv has no column “answr”. Did you mean “answer”\? Choose from: id,"):
        store(project, as_csv(LOGS), output=["answr"])


def test_a_fault_late_in_the_file_leaves_nothing(project):
    with pytest.raises(Refusal, match="line 12,002"):
        store(project, as_csv(numbered(12_000)) + 'q,a,"cut')
    assert not Dataset.objects.exists()
    work()
    assert not Datapoint.objects.exists()


def test_an_import_is_hidden_until_whole_and_swept_up_if_its_process_dies(project):
    dying = Import(project, reader_of(as_csv(numbered(12_000))), [], None).__enter__()
    next(dying.write())
    work()
    assert (Datapoint.objects.count(), visible_datasets(project).count()) == (5000, 0)
    DatasetVersion.objects.update(written_at=timezone.now() - timedelta(hours=1))
    work()
    assert (Datapoint.objects.count(), Dataset.objects.count()) == (0, 0)


def test_a_name_in_use_makes_a_new_version_and_the_old_one_stays(project):
    first = store(project, as_csv(LOGS), dataset="logs")
    with pytest.raises(Refusal):
        store(project, as_csv(numbered(12_000)) + "short", dataset="logs")
    second = store(project, as_csv(LOGS[:1]), dataset="logs")
    work()
    assert (second.dataset_id, second.number) == (first.dataset_id, 2)
    assert (rows_of(first, "key"), rows_of(second, "key")) == (["a1", "a2", "a3", "a4"], ["a1"])
    assert Datapoint.objects.count() == 5


def test_the_same_file_twice_makes_two_datasets(project):
    assert [store(project, as_csv(LOGS)).dataset.name for _ in range(2)] == ["logs", "logs (2)"]


def test_of_two_imports_into_one_dataset_the_earlier_stops(project):
    store(project, as_csv(LOGS), dataset="logs")
    with Import(project, reader_of(as_csv(numbered(12_000))), [], "logs") as earlier:
        batches = earlier.write()
        next(batches)
        later = store(project, as_csv(LOGS[:2]), dataset="logs")
        with pytest.raises(Refusal, match="another import"):
            next(batches)
    work()
    assert (rows_of(later, "key"), Datapoint.objects.count()) == (["a1", "a2"], 6)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10", "9", "", "n/a", "1e3"], [10, 9, np.nan, np.nan, 1000]),
        (["12,50", "1.234,5", "7"], [12.5, 1234.5, 7]),
        (["1,234.5", "−2", "50%"], [1234.5, -2, 0.5]),
        (["Yes", "FALSE"], [1, 0]),
        (["2026-03-01", "2026-03-01T02:00:00+01:00"], pd.to_datetime(["2026-03-01 00:00", "2026-03-01 01:00"])),
        (["31/01/2026", "01/02/2026"], pd.to_datetime(["2026-01-31", "2026-02-01"])),
        (["3/15/2026", "4/2/2026"], pd.to_datetime(["2026-03-15", "2026-04-02"])),
        (["$0.25", "$1,200"], [0.25, 1200]),
        (["1 May 2026"], pd.to_datetime(["2026-05-01"])),
        (["01/02/2026", "03/04/2026"], None),
        (["1,234", "5"], None),
        (["007", "8"], None),
        (["812345678901234567", "812345678901234568"], None),
        (["1", "many"], None),
    ],
)
def test_metadata_has_a_type_only_if_the_whole_column_reads_that_way(project, cells, values):
    version = store(project, as_csv([{"answer": "x", "fact": cell} for cell in cells]))
    found = version_frame(version)["value:fact"].tolist()
    assert pd.Series(found).equals(pd.Series(cells if values is None else list(values), dtype=pd.Series(found).dtype))
    assert [metadata["fact"] for metadata in rows_of(version, "metadata")] == cells
