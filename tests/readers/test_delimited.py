import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from tests.support.files import LOGS, as_csv
from tests.support.inline import read, reader_of

CLEAN = as_csv(LOGS)
HEADER, BODY = CLEAN.split("\r\n", 1)

SAVED_AS = {
    "with a byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "unix line ends": CLEAN.replace("\r\n", "\n"),
    "old mac line ends": CLEAN.replace("\r\n", "\r"),
    "doubled line ends": CLEAN.replace("\r\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": as_csv(LOGS, delimiter=";"),
    "tabs": as_csv(LOGS, delimiter="\t"),
    "bars": as_csv(LOGS, delimiter="|"),
    "all quoted": as_csv(LOGS, quoting=csv.QUOTE_ALL),
    "a space after each separator": as_csv(LOGS, delimiter="|").replace("|", ", "),
    "excel's separator line": "sep=;\r\n" + as_csv(LOGS, delimiter=";"),
    "a title": "March logs\r\n\r\n" + CLEAN,
    "a padded title": "March logs,,,,\r\n,,,,\r\n" + CLEAN,
    "export details": "Exported,2026-03-01\r\nModel,small\r\nRows,4\r\n" + CLEAN,
    "group names": "Request,,Texts,,Other\r\n" + CLEAN,
    "empty rows": f"\r\n{HEADER}\r\n   \r\n,,,,\r\n{BODY},,,,\r\n\r\n",
    "a trailing separator": CLEAN.replace("\r\n", ",\r\n"),
    "spaces in the header": HEADER.replace(",", " ,") + " \r\n" + BODY,
    "a row of units": f"{HEADER}\r\n,,,words,(ms)\r\n{BODY}",
    "a markdown fence": f"```csv\n{CLEAN}```\n",
    "its header again": CLEAN + HEADER,
    "an average and a total": CLEAN + ",,,Average score,4\r\n,,,Total,8\r\n",
    "a totals row": CLEAN + "Total,,,,4\r\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_saved_another_way_reads_the_same(content):
    assert read(content) == LOGS


def test_what_is_left_out_is_noted():
    reader = reader_of(f"March logs\n{CLEAN},,,,\nTotal,,,,4\n")
    list(reader.records())
    assert reader.log.all_notes() == [
        "Left out 1 row above the header: line 1.",
        "Left out 1 row with nothing in any cell: line 8.",
        "Left out 1 row of totals at the end: line 9.",
    ]
    assert [row.text for row in reader.log.rows] == ["March logs", "", "Total | 4"]


def test_a_real_row_about_a_mean_is_kept():
    assert len(read("question,answer,expected,note\nsum,3,3,\nmax,9,9,hard\nmean,5,4,\n")) == 3


def test_a_file_may_have_no_header():
    assert read("a,b\nc,d\n", header_row=0) == [{"column 1": "a", "column 2": "b"}, {"column 1": "c", "column 2": "d"}]


def test_cells_keep_their_text():
    rows = read("code,answer\n00420,NA\n00017,null\n00300, None\n00001,\n")
    assert [list(row.values()) for row in rows] == [
        ["00420", "NA"],
        ["00017", "null"],
        ["00300", " None"],
        ["00001", ""],
    ]


def test_a_decimal_comma_does_not_pass_for_the_separator():
    assert read("item;price\nkettle;12,50\n") == [{"item": "kettle", "price": "12,50"}]


def test_tabs_without_quoting_keep_their_quotes():
    assert read('q\ta\nx\t"Stop," he said\ny\t"Go"\n') == [{"q": "x", "a": '"Stop," he said'}, {"q": "y", "a": '"Go"'}]


def test_repeated_and_missing_names_keep_their_values():
    assert read(",note,note\n0,x,y\n") == [{"column 1": "0", "note": "x", "note (2)": "y"}]


def test_a_huge_cell_is_read_whole():
    assert read("q,a\nx," + "y" * 3_000_000)[0]["a"] == "y" * 3_000_000


@pytest.mark.parametrize(
    ("encoding", "question", "answer"),
    [
        ("cp1257", "Kur yra geležinkelio stotis?", "Šalia viešbučio ir didžiosios aikštės. Ačiū už pagalbą"),
        ("koi8-r", "Где находится вокзал?", "Рядом с гостиницей и большой площадью"),
    ],
)
def test_baltic_and_koi8_files_are_detected(encoding, question, answer):
    assert read(("q,a\n" + f"{question},{answer}\n" * 5).encode(encoding))[-1] == {"q": question, "a": answer}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accents_may_come_megabytes_in(encoding):
    content = "q,a\n" + "What is the order status?,It has shipped\n" * 55_000 + "thé,Où est le café près de l’hôtel ?\n"
    assert read(content.encode(encoding))[-1] == {"q": "thé", "a": "Où est le café près de l’hôtel ?"}


def test_past_the_sample_utf_8_is_read_and_another_encoding_is_refused_with_its_line():
    content = "q,a\n" + "plain,text\n" * 400_000 + "thé,café\n"
    assert (
        read(content.encode())[-1] == read(content.encode("cp1252"), encoding="cp1252")[-1] == {"q": "thé", "a": "café"}
    )
    with pytest.raises(Refusal, match=r"near line 400,002.*choose that one"):
        read(content.encode("cp1252"))


def test_each_detection_can_be_overruled():
    content = "a;b,c\nД;2,3\n4;5,6\n".encode("koi8-r")
    assert read(content, encoding="koi8-r", separator=";", header_row=2) == [{"Д": "4", "2,3": "5,6"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "logs.csv is empty"),
        (b" \n\n", "logs.csv is empty"),
        (bytes(range(256)) * 8, "logs.csv holds binary data"),
        (b"%PDF-1.7\n", "logs.csv is a PDF"),
        ('q,a\n"x\ny",1\nz,"cut sh', "logs.csv, line 4: a quoted cell is never closed"),
        ("q,a,b\n1,2,3\n4,5", "logs.csv, line 3: this row has 2 cells where the header has 3"),
        ("q,a\n1,2\n3,4\n5,6,7\n", "logs.csv, line 4: this row has 3 cells"),
        ('q,a\n1,2\n3,"4" x\n', "logs.csv, line 3: a quoted cell has text after"),
        ("q,a\n1,é\n2,é".encode()[:-1], "logs.csv is not valid utf-8 text near line 3"),
        (",".join(map(str, range(2001))) + "\n", "2,001 columns, and the limit is 2,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, message):
    with pytest.raises(Refusal, match=message):
        read(content)


cells = st.text(st.sampled_from("ab ,;|\t\"\n\r'é語"), max_size=8)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_cells_come_back(rows, separator):
    records = [{"id": str(place), "question": q, "answer": a} for place, (q, a) in enumerate(rows)]
    assert read(as_csv(records, delimiter=separator), encoding="utf-8") == records


def test_csv_spectrum(public_data):
    files = sorted((public_data / "csv-spectrum" / "csvs").iterdir())
    assert len(files) == 11
    for file in files:
        assert read(file.read_bytes()) == json.loads((file.parent.parent / "json" / f"{file.stem}.json").read_text())


def test_the_limit_on_a_line_is_exact(monkeypatch):
    monkeypatch.setattr("datasets.readers.delimited.LONGEST_VALUE", 500)
    assert read(f"question,answer\r\nq,{'x' * 498}\r\n") == [{"question": "q", "answer": "x" * 498}]
    with pytest.raises(Refusal, match="line 2: the line is longer than the limit of 500"):
        read(f"question,answer\nq,{'x' * 499}\n")
