import gzip
import io
import json
import zipfile

import openpyxl
import pytest
import xlwt

from core.errors import Refusal
from datasets.columns import cell_text
from datasets.readers import open_reader, packed
from datasets.readers.base import ReadOptions, Source
from tests.support.files import LOGS, as_csv, as_jsonl, as_old_workbook, as_open_document, as_parquet, as_table
from tests.support.inline import read, reader_of

SAVED_AS = {
    "logs.csv.gz": lambda: gzip.compress(as_csv(LOGS, delimiter=";").encode("cp1252")),
    "logs.jsonl.gz": lambda: gzip.compress(as_jsonl(LOGS[:2]).encode()) + gzip.compress(as_jsonl(LOGS[2:]).encode()),
    "logs.gz": lambda: gzip.compress(json.dumps({"data": LOGS}).encode()),
    "logs.txt": lambda: as_csv(LOGS, delimiter="\t").encode("utf-16"),
    "logs.log": lambda: as_jsonl(LOGS),
    "logs.xls": lambda: as_old_workbook([["March logs"], [], *as_table(LOGS)]),
    "logs.ods": lambda: as_open_document(as_table(LOGS)),
    "logs [1]*.pq": lambda: as_parquet(LOGS),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_each_format_reads_the_same(name):
    assert read(SAVED_AS[name](), name) == LOGS


def test_parquet_values_keep_what_they_show():
    values = {
        "812345678901234567": 812345678901234567,
        "0.1::FLOAT": 0.1,
        "'nan'::DOUBLE": None,
        "1.50::DECIMAL(5, 2)": "1.50",
        "DATE '2026-03-01'": "2026-03-01",
        "TIMESTAMPTZ '2026-03-01 09:30:00+01'": "2026-03-01 08:30:00+00",
        "[{'role': 'user', 'at': DATE '2026-03-01'}]": [{"role": "user", "at": "2026-03-01"}],
        "'caf\\xC3\\xA9'::BLOB": "café",
        "NULL::VARCHAR": None,
    }
    query = "SELECT " + ", ".join(f'{value} AS "a ""{place}"' for place, value in enumerate(values))
    assert list(read(as_parquet(query), "x.parquet")[0].values()) == list(values.values())


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("logs.csv", as_csv(LOGS))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(as_csv(LOGS).encode())[:-12], "cannot be unpacked"),
        (lambda: gzip.compress(b"a,b\n" * 2_000_000), "more than the limit of 250 times its size"),
        (lambda: as_parquet(LOGS)[:-20], "not a Parquet file that can be read"),
        (zipped, "is a ZIP archive"),
        (lambda: b"SQLite format 3\0" * 9, "through a connection"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(monkeypatch, content, message):
    monkeypatch.setattr(packed, "SMALL", 2**20)
    with pytest.raises(Refusal, match=message):
        read(content())


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("x.csv", 'q,a\n1,a\n"2,stray\n3,c\n4,"d"\n5\n6,f,g\n7,"cut', [3, 6, 7, 8]),
        (
            "x.jsonl",
            '{"q": "1", "a": "a"}\n{"q": 2, "a": \n{"q": "3", "a": "c"}\n[5]\n{"q": "4", "a": "d"}\n{"q',
            [2, 4, 6],
        ),
        ("x.json", '{"q": oops}\n{"q": "1", "a": "a"}\n{"q": "3", "a": "c"}\n{"q": "4", "a": "d"}', [1]),
    ],
)
def test_malformed_rows_stop_the_import_or_are_left_out_by_their_lines(name, content, places):
    with pytest.raises(Refusal, match=f"{name}, line {places[0]}: .*--skip-bad-rows"):
        read(content, name)
    reader = reader_of(content, name, skip_bad_rows=True)
    assert list(reader.records()) == [{"q": "1", "a": "a"}, {"q": "3", "a": "c"}, {"q": "4", "a": "d"}]
    assert [row.place for row in reader.log.rows] == [f"line {place}" for place in places]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("Exported by,Bob\nModel,gpt\n\nid,gold\n1,a\n", {}, [("1", "a")]),
        ("question\nHello, how are you\nWhat is this\n", {}, [("Hello, how are you",), ("What is this",)]),
        ("| question | answer |\n|---|:---:|\n| q one    | a |\n", {}, [("q one", "a")]),
        ("q\ta\n" + "x\ty\n" * 300 + '"Hi" she said\tyes\n', {}, [("x", "y")] * 300 + [('"Hi" she said', "yes")]),
        ('q,a\n"say \\"hi\\" now",b\n', {}, [('say "hi" now', "b")]),
        ('q,a\n"C:\\new\\",b\n', {}, [("C:\\new\\", "b")]),
        ("q,a,note\n1,2,n\n3,4\n", {"pad_short_rows": True}, [("1", "2", "n"), ("3", "4", "")]),
        (
            "q,a\né,b\n".encode() + b"c,caf\xc3\n",
            {"encoding": "utf-8", "skip_bad_rows": True},
            [("é", "b"), ("c", "caf\ufffd")],
        ),
        ('{"columns": [{"name": "a"}], "data": [{"a": 1}]}', {}, [(1,)]),
        ('{"ok": true, "result": {"items": [{"a": 1}]}}', {}, [(1,)]),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', {"sheet": "test"}, [(2,)]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_other_ways_that_people_save_rows(content, options, rows):
    assert [tuple(row.values()) for row in read(content, "x.txt", **options)] == rows


def test_old_and_open_workbooks_show_their_formats_too():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Logs")
    sheet.write(1, 1, "answer")
    sheet.write(2, 1, 420, xlwt.easyxf(num_format_str="00000"))
    book.save(old := io.BytesIO())
    with (
        zipfile.ZipFile(io.BytesIO(as_open_document([["answer"], [420]]))) as plain,
        zipfile.ZipFile(new := io.BytesIO(), "w") as shown,
    ):
        for name in plain.namelist():
            shown.writestr(name, plain.read(name).replace(b">420<", b">00420<"))
    assert [cell_text(read(each.getvalue())[0]["answer"]) for each in (old, new)] == ["00420"] * 2


def test_a_formatted_number_is_the_text_that_excel_shows_and_keeps_its_digits():
    shown = [
        (420, "00000", "00420"),
        (1.5, "0.00", "1.50"),
        (0.125, "0.00", "0.13"),
        (0.5, "0%", "50%"),
        (1234567.891, "#,##0.0", "1,234,567.9"),
        (-12.5, '"$"#,##0.00', "-$12.50"),
        (-3, "#,##0_);[Red](#,##0)", "(3)"),
        (9.9, "#,##0.00\\ [$€-407]", "9.90 €"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.25, "# ?/?", "0.25"),
        (21345678, "00000\\-0000", "02134-5678"),
        (5551234567, "(###) ###-####", "(555) 123-4567"),
        (12345, '#,##0,"K"', "12K"),
    ]
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C2"] = "question", "answer"
    for line, (number, form, _) in enumerate(shown, 3):
        book.active.cell(line, 2, "q")
        book.active.cell(line, 3, number).number_format = form
    book.save(content := io.BytesIO())
    cells = [row["answer"] for row in read(content.getvalue(), "x.xlsx")]
    assert [(float(cell), cell_text(cell)) for cell in cells] == [(number, text) for number, _, text in shown]


def test_a_parquet_file_on_disk_is_read_in_place_whatever_its_name(tmp_path):
    (tmp_path / "logs 1.pq").write_bytes(as_parquet(LOGS[:1]))
    (path := tmp_path / "logs [1]*.pq").write_bytes(content := as_parquet(LOGS))
    with path.open("rb") as file:
        assert list(open_reader(Source(path.name, file, len(content)), ReadOptions()).records()) == read(
            content, "x.pq"
        )
    assert path.read_bytes() == content
