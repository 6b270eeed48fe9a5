import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from datasets.readers import json_stream
from tests.support.files import LOGS, as_jsonl
from tests.support.inline import read, reader_of

SAVED_AS = {
    "lines.jsonl": as_jsonl(LOGS),
    "lines.txt": as_jsonl(LOGS),
    "lines.json": as_jsonl(LOGS),
    "spaced.jsonl": as_jsonl(LOGS).replace("\n", "\r\n  \r\n"),
    "list.json": json.dumps(LOGS, indent=2),
    "fenced.txt": f"```json\n{json.dumps(LOGS)}\n```",
    "list.jsonl": json.dumps(LOGS),
    "marked.json": json.dumps(LOGS, ensure_ascii=False).encode("utf-8-sig"),
    "wide.json": json.dumps(LOGS, ensure_ascii=False).encode("utf-16"),
    "wrapped.json": json.dumps({"tags": ["a"], "none": [], "data": LOGS, "count": 4}),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_each_shape_reads_the_same(name):
    assert read(SAVED_AS[name], name) == LOGS


def test_a_wrapper_may_be_larger_than_any_row(monkeypatch):
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 500)
    monkeypatch.setattr(json_stream, "READ_CHARACTERS", 50)
    assert read(json.dumps({"data": LOGS * 20}), "big.json") == LOGS * 20
    with pytest.raises(Refusal, match="line 2: a row is longer than the limit"):
        read(as_jsonl([{"a": 1}, {"a": "x" * 5000}]), "big.jsonl")


def test_one_key_spelt_two_ways_is_one_column_unless_a_row_has_both():
    rows = [{"answer": 1, "n": 1, "N": 2}, {"Answer ": 2, "N": 3}]
    assert read(as_jsonl(rows), "x.jsonl") == [rows[0], {"answer": 2, "N": 3}]


def test_what_json_cannot_hold_is_replaced_and_counted():
    reader = reader_of('{"a": NaN, "b": "nice \\ud83c"}\n{"a": -Infinity, "b": "\\ud83d\\udc22"}', "x.jsonl")
    assert list(reader.records()) == [{"a": None, "b": "nice \ufffd"}, {"a": None, "b": "🐢"}]
    assert [note.split(" in ")[-1] for note in reader.log.all_notes()] == ["2 rows: line 1; line 2.", "1 row: line 1."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": "cut sh', "x.json, line 2: .* cut short"),
        ('{"a": 1}\n{"a": tr', "x.json, line 2: .* cut short"),
        ('[{"a": 1},\n{"a": 2}\n', "x.json, line 2: .* cut short"),
        ('[{"a": 1},\n{a: 2}, {"a": 3}]', "x.json, line 2: this is not valid JSON"),
        ('[{"a": 1},\n"text"]', "x.json, line 2: a row must be an object"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "both “train” and “test”"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "no list of rows"),
        ('[{"a": ' + "[" * 101 + "]" * 101 + "}]", "nested deeper than the limit"),
        ('[{"a": ' + "[" * 100_000, "nested deeper than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json_is_named_with_its_line(content, message):
    with pytest.raises(Refusal, match=message):
        read(content, "x.json")


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@given(st.lists(st.dictionaries(st.text('abé語"\\'), values, max_size=3), min_size=1, max_size=5), st.integers(1, 90))
def test_any_rows_come_back_wherever_the_reads_end(rows, read_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "READ_CHARACTERS", read_size)
        assert read(json.dumps(rows), "x.json") == read(as_jsonl(rows), "x.jsonl") == rows


@pytest.mark.parametrize("read_characters", [50, 5000])
def test_the_limit_on_a_row_is_exact(monkeypatch, read_characters):
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 500)
    monkeypatch.setattr(json_stream, "READ_CHARACTERS", read_characters)
    rows = [{"a": "x" * 491}] * 3
    assert read(json.dumps(rows), "big.json") == rows
    with pytest.raises(Refusal, match="a row is longer than the limit of 500"):
        read(json.dumps([*rows, {"a": "x" * 492}]), "big.json")
