import csv
import io

import duckdb
import openpyxl
import pytest
from django.core.management import call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Refusal
from datasets.exports import FORMATS, typed
from tests.support.evaluators import python
from tests.support.files import LOGS, as_csv, as_jsonl
from tests.support.inline import evaluate, exported, finished, json_lines, rows_of, store

AWKWARD = [
    "007",
    "NA",
    "null",
    "=6*7",
    "'=1",
    "-0.5",
    "+x",
    "@a",
    " a\r\nb ",
    '"q"',
    "晴れ, żółw 🐢",
    "_x000D_",
    "<r>x</r>",
]
AWKWARD += ['{"city":', '{"a": 1}', "812345678901234567", "left\0right", "Total", "1,5", "01/02/2026"]


def roles(version):
    return {(column.role, column.name) for column in version.columns}


def comes_back_equal(project, version, ending):
    again = store(project, exported(version, ending), f"again.{ending}")
    assert json_lines(exported(again, "jsonl")) == json_lines(exported(version, "jsonl"))
    assert roles(again) == roles(version)
    return again


@pytest.mark.parametrize("ending", FORMATS)
def test_an_export_comes_back_equal(project, ending):
    rows = [
        {
            "id": f"r{n}",
            "inputs": {"question": text, "place": {"city": "Oslo"} if n % 2 else text},
            "outputs": {"response": text, "response_v2": "x"},
            "ground_truths": {"response": [text, "b"]},
            "metadata": {
                **{"a.b": text, "user": {"plan": "pro", "age": n}, "tags": ["x", n], "ticket": 812345678901234567 + n},
                **{"price": f"{n},50", "day": f"{n + 10}/01/2026", "paid": n % 2 == 0, "correct": "yes", "id": "own"},
            },
        }
        for n, text in enumerate(AWKWARD)
    ]
    version = store(project, as_jsonl(rows), "x.jsonl")
    first = json_lines(exported(version, "jsonl"))[0]
    typed_metadata = {"price": 0.5, "day": "2026-01-10", "correct": True}
    truth = {"ground_truth": rows[0].pop("ground_truths"), "metadata": rows[0]["metadata"] | typed_metadata}
    assert first == rows[0] | truth
    comes_back_equal(project, version, ending)


@pytest.mark.parametrize("ending", FORMATS)
def test_a_column_that_was_chosen_to_be_text_comes_back_as_text(project, ending):
    version = store(project, "answer,build\na,3.10\nb,3.1\n", options={"types": {"build": "text"}})
    assert rows_of(comes_back_equal(project, version, ending), "metadata") == [{"build": "3.10"}, {"build": "3.1"}]


texts = st.text(min_size=1, max_size=6).filter(str.strip) | st.sampled_from(AWKWARD)
nested = st.recursive(texts | st.integers() | st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3)


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.long
def test_arbitrary_rows_come_back_equal(project, ending):
    @settings(max_examples=20)
    @given(
        st.lists(
            st.tuples(texts, nested, st.dictionaries(texts, nested, min_size=1, max_size=2), nested),
            min_size=1,
            max_size=4,
        )
    )
    def check(rows):
        shaped = [
            {
                "inputs": {"q": text, "more": value},
                "outputs": text,
                "ground_truth": {"e": truth},
                "metadata": {"m": fact},
            }
            for text, value, truth, fact in rows
        ]
        version = store(project, as_jsonl(shaped), "x.jsonl")
        assert [row["outputs"] for row in json_lines(exported(version, "jsonl"))] == [text for text, *_ in rows]
        comes_back_equal(project, version, ending)

    check()


def test_json_in_a_cell_comes_back_equal_and_broken_json_stays_text_and_is_reported(project):
    version = store(
        project,
        as_jsonl([{"inputs": {"city": "Oslo"}, "outputs": "x"}]),
        "x.jsonl",
        input=["inputs"],
        output=["outputs"],
    )
    for content in (
        exported(version, "csv") + b'"{""city"":",y\r\n',
        'inputs,outputs\n"{""city"": ""Oslo""}",x\n"{""city"":",y\n',
    ):
        again = store(project, content)
        assert [row["inputs"] for row in json_lines(exported(again, "jsonl"))] == [{"city": "Oslo"}, '{"city":']
        assert "Kept “inputs” as text in 1 row where it is not valid JSON: row 2." in again.notes


@pytest.fixture
def run(project):
    code = """
        def check(outputs):
            if outputs == "boom":
                raise ValueError("=bad")
            if outputs != "skip":
                return {"score": -0.5 * (outputs != "zero"), "explanation": "晴れ", "ok": False}
    """
    rows = [{"answer": answer, "@total": n} for n, answer in enumerate(("=6*7", "zero", "skip", "boom"))]
    return finished(project, rows, python(code))[0]


def downloaded(client, run, ending, **query):
    return b"".join(client.get(f"{run.get_absolute_url()}export/{ending}/", query).streaming_content)


def test_a_run_exports_scores_explanations_and_errors_with_formulas_as_text_and_zeros_kept(editor, run, tmp_path):
    content = downloaded(editor, run, "csv")
    header, *lines = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    assert (content[:3], header) == (
        b"\xef\xbb\xbf",
        [
            "outputs.answer",
            "metadata.@total",
            "scores.check",
            "scores.check.ok",
            "explanations.check",
            "errors.check",
            "errors.check.ok",
        ],
    )
    assert [line[:5] for line in lines[:3]] == [
        ["'=6*7", "0", "-0.5", "false", "晴れ"],
        ["zero", "1", "0", "false", "晴れ"],
        ["skip", "2", "", "", ""],
    ]
    assert lines[3][5] == lines[3][6] == "Line 4: ValueError: =bad"
    first = openpyxl.load_workbook(io.BytesIO(downloaded(editor, run, "xlsx"))).active[2]
    assert [(cell.value, cell.data_type) for cell in first[:4]] == [("=6*7", "s"), (0, "n"), (-0.5, "n"), (False, "b")]
    (file := tmp_path / "x.parquet").write_bytes(downloaded(editor, run, "parquet"))
    assert [row[:4] for row in duckdb.read_parquet(str(file)).fetchall()[:3]] == [
        ("=6*7", 0, -0.5, False),
        ("zero", 1, 0, False),
        ("skip", 2, None, None),
    ]
    content = downloaded(editor, run, "jsonl")
    assert ("晴れ".encode() in content, json_lines(content)[0]["outputs"]) == (True, {"answer": "=6*7"})


@pytest.mark.parametrize("ending", FORMATS)
def test_an_exported_run_brings_its_scores_back(project, editor, run, ending):
    metrics = evaluate(store(project, downloaded(editor, run, ending), f"x.{ending}"))
    assert {name: (each["mean"], each["scored"]) for name, each in metrics.items()} == {
        "check": (-0.25, 2),
        "check.ok": (0, 2),
    }


def test_an_export_follows_the_filter_and_the_order(editor, run):
    rows = json_lines(downloaded(editor, run, "jsonl", f="@total > 0", sort="-@total", page=9))
    assert [(row["metadata"]["@total"], list(row["errors"])) for row in rows] == [
        (3, ["check", "check.ok"]),
        (2, []),
        (1, []),
    ]
    assert "0 rows match" in editor.get(f"{run.get_absolute_url()}export/csv/", {"q": "none"}, follow=True).text


def test_what_excel_would_cut_is_refused_and_leaves_no_file(project, editor, tmp_path, monkeypatch):
    version = store(project, as_csv([{"answer": "x"}, {"answer": "y" * 1_000_000}]))
    (target := tmp_path / "logs.xlsx").write_text("older")
    with pytest.raises(Refusal, match=r"holds 32,767 characters, and “outputs.answer” has 1,000,000 in row 2"):
        call_command("export_dataset", "logs", to=target)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]
    monkeypatch.setattr(typed, "EXCEL_ROWS", 1)
    assert "Excel holds 1 rows" in editor.get(f"{version.dataset.get_absolute_url()}export/xlsx/", follow=True).text
    assert rows_of(comes_back_equal(project, version, "csv"), "outputs")[1] == {"answer": "y" * 1_000_000}


def test_the_commands_write_the_format_of_the_ending(project, tmp_path):
    finished(project, LOGS, "exact_match")
    call_command("export_dataset", "logs", "--where=topic = tales", to=tmp_path / "a.JSONL")
    call_command("export_run", "logs", to=tmp_path / "b.jsonl")
    assert [row["id"] for row in json_lines((tmp_path / "a.JSONL").read_bytes())] == ["a3"]
    assert [row["scores"]["exact_match"] for row in json_lines((tmp_path / "b.jsonl").read_bytes())] == [
        True,
        False,
        False,
        None,
    ]
    for target, cause in (("x.txt", "names no format"), ("gone/x.csv", "no such file")):
        with pytest.raises(Refusal, match=cause):
            call_command("export_dataset", "logs", to=tmp_path / target)
