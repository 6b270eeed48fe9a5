import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.utils import timezone

from core.errors import Refusal
from datasets.actions import visible_datasets
from datasets.feeds import FileFeed
from datasets.frames import version_frame
from datasets.importing import Import
from datasets.models import Datapoint, Dataset, DatasetVersion
from tests.support.files import LOGS, as_csv, as_jsonl, numbered
from tests.support.inline import command, exported, json_lines, reader_of, rows_of, store, work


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


def test_a_chat_maps_itself_to_its_last_assistant_turn(project):
    def chat(*turns):
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    long = chat(
        ("system", "s"), ("user", "hi"), ("assistant", "hello"), ("user", "q"), ("assistant", "a"), ("user", "ta")
    )
    rows = [long, chat(("user", "only"))]
    for content in (as_jsonl(rows), as_csv([{"messages": json.dumps(row["messages"]), "n": 1} for row in rows])):
        first, second = rows_of(store(project, content), "inputs", "outputs", "metadata")
        assert first[:2] == (
            {"messages.question": "q", "messages.history": long["messages"][1:3]},
            {"messages.answer": "a"},
        )
        assert (first[2]["messages"], second[1]) == (long["messages"], {"messages.answer": None})


def test_odd_turns_and_thinking_do_not_upset_a_chat_log(project):
    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "yo"}]
    ends = [{"role": "assistant", "content": blocks}] * 3 + [
        {"role": "assistant", "function_call": {"name": "f"}},
        {"odd": 1},
    ]
    rows = [{"messages": [{"role": "user", "content": "q"}, end]} for end in ends]
    *_, said, called, odd = (
        row["messages.answer"] for row in rows_of(store(project, as_jsonl(rows), "x.jsonl"), "outputs")
    )
    assert (said, "function_call" in called, odd) == ("yo", True, None)


def test_an_answer_made_of_fields_is_one_output_and_numbers_in_a_list_keep_their_text(project):
    version = store(
        project, '{"answer": {"price": 2, "n": 3}, "expected": [1.50, 2], "app_version": "3.10"}', "x.jsonl"
    )
    assert rows_of(version, "outputs", "ground_truth") == [
        ({"answer": {"price": 2, "n": 3}}, {"expected": ["1.50", 2]})
    ]
    assert version_frame(version)["value:app_version"].tolist() == ["3.10"]


def test_shaped_rows_map_themselves_even_with_an_input_that_begins_late(project):
    row = {"inputs": {"n": "1"}, "outputs": {"response": "r", "tokens": 5}, "ground_truths": {"response": "g"}}
    rows = [row | {"metadata": {"question": "stays", "score": 1.5}}] * 1500 + [row | {"inputs": {"late": "x"}}]
    version = store(project, as_jsonl(rows), "x.jsonl")
    first, *_, last = json_lines(exported(version, "jsonl"))
    assert (first["outputs"], first["ground_truth"], first["metadata"]) == (*list(rows[0].values())[1:],)
    assert (last["inputs"], [each.name for each in version.columns if each.role == "score"]) == (
        {"n": None, "late": "x"},
        ["score"],
    )


def test_numbers_are_dates_only_if_the_user_says_so(project):
    content = "answer,at\na,46082.5\nb,1772366400\nc,1772366400000\nd,\n"
    assert version_frame(store(project, content))["value:at"][0] == 46082.5
    dated = store(project, content, options={"types": {"at": "date"}})
    assert [row["metadata"]["at"] for row in json_lines(exported(dated, "jsonl"))] == ["2026-03-01 12:00:00"] * 3 + [""]


def test_a_type_can_be_chosen(project, tmp_path):
    (file := tmp_path / "x.csv").write_text(
        'answer,day,zip,ms,gold\na,01/02/2026,12345,5,"[""a""]"\nb,03/04/2026,20000,slow,c\n'
    )
    assert "day-first or month-first" in command("import_dataset", file)["notes"][-1]
    types = ("--type=Day=month-first", "--type=zip=text", "--type=ms=number", "--type=gold=json")
    assert "“ms” is not a number in 1 row" in command("import_dataset", file, *types, "--name=typed")["notes"][-1]
    first, second = json_lines(exported(Dataset.objects.get(name="typed").current, "jsonl"))
    assert (first["metadata"], first["ground_truth"]) == (
        {"day": "2026-01-02", "zip": "12345", "ms": 5},
        {"gold": ["a"]},
    )
    assert second["metadata"]["ms"] == "slow"
    for option, cause in (
        ("dya=date", "no column “dya”"),
        ("day=when", "COLUMN=TYPE"),
        ("answer=number", "keeps its text"),
    ):
        with pytest.raises(Refusal, match=cause):
            command("import_dataset", file, f"--type={option}")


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


def test_the_unnamed_inputs_hash_ignores_names_order_and_how_the_file_was_saved(project):
    first = store(project, as_csv([{"a": "é\r\nx", "b": "2"}, {"a": "other", "b": "2"}]), input=["a", "b"])
    second = store(project, as_jsonl([{"n": 2, "text": "e\u0301\nx "}]), "x.jsonl", input=["n", "text"])
    (same, other), (again,) = (version_frame(each)["unnamed_inputs_hash"] for each in (first, second))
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
    dying = Import(project, FileFeed(reader_of(as_csv(numbered(12_000))), []), None).__enter__()
    next(dying.write_in_steps())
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
    with Import(project, FileFeed(reader_of(as_csv(numbered(12_000))), []), "logs") as earlier:
        batches = earlier.write_in_steps()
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
        (["15/03/26", "1/4/26 9:05 PM"], pd.to_datetime(["2026-03-15 00:00", "2026-04-01 21:05"])),
        (["01-Mar-2026"], pd.to_datetime(["2026-03-01"])),
        (["1.2.10", "1.3.11"], None),
        (["1 May 2026"], pd.to_datetime(["2026-05-01"])),
        (["01/02/2026", "03/04/2026"], None),
        (["1,234", "5"], None),
        (["007", "8"], None),
        (["+4915112345", "+4915112346"], None),
        (["$5", "€5"], None),
        (["812345678901234567", "812345678901234568"], None),
        (["1", "many"], None),
    ],
)
def test_metadata_has_a_type_only_if_the_whole_column_reads_that_way(project, cells, values):
    version = store(project, as_csv([{"answer": "x", "fact": cell} for cell in cells]))
    found = version_frame(version)["value:fact"].tolist()
    assert pd.Series(found).equals(pd.Series(cells if values is None else list(values), dtype=pd.Series(found).dtype))
    assert [metadata["fact"] for metadata in rows_of(version, "metadata")] == cells
