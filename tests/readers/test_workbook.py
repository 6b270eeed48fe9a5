import io
import re
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from core.errors import Refusal
from datasets.readers import workbook
from tests.support.files import LOGS, as_table, as_workbook
from tests.support.inline import read, reader_of, rows_of, store

TABLE = as_table(LOGS)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Logs": TABLE},
        {"Read me": [["Exported in March"]], "Logs": TABLE, "Empty": []},
        {"Logs": [["March logs"], [], *TABLE[:2], [], *TABLE[2:]]},
        {"Logs": [[], [], *([None, *row] for row in TABLE)]},
    ],
    ids=["plain", "among other sheets", "with a title", "away from the corner"],
)
def test_a_sheet_reads_like_its_csv(sheets):
    assert read(as_workbook(**sheets), "logs.xlsx") == LOGS


def test_the_header_row_is_the_one_that_excel_shows():
    assert reader_of(as_workbook(Logs=[[], ["Title"], [], *TABLE]), "logs.xlsx").options.header_row == 4


def test_cells_become_the_text_that_they_show():
    cells = [42, 0.1 + 0.2, True, date(2026, 3, 1), datetime.fromisoformat("2026-03-01 08:30"), "007", "#DIV/0!"]
    (row,) = read(as_workbook(Logs=[list("abcdefg"), cells]), "logs.xlsx")
    assert list(row.values()) == ["42", "0.3", "TRUE", "2026-03-01", "2026-03-01 08:30:00", "007", "#DIV/0!"]


def test_a_cell_merged_over_rows_belongs_to_each():
    book = openpyxl.load_workbook(
        io.BytesIO(as_workbook(Logs=[[], [None, "a", "b"], [None, 1, "x"], [None, 2], [None, 3]]))
    )
    book.active.merge_cells("C3:C4")
    book.save(content := io.BytesIO())
    assert [row["b"] for row in read(content.getvalue(), "logs.xlsx")] == ["x", "x", ""]


def test_a_sheet_can_be_chosen():
    content = as_workbook(Large=TABLE, Small=TABLE[:2])
    assert read(content, "logs.xlsx", sheet="small") == LOGS[:1]
    with pytest.raises(Refusal, match=r"no sheet “Smal”. Did you mean “Small”"):
        read(content, "logs.xlsx", sheet="Smal")


@pytest.mark.parametrize(
    ("content", "message"),
    [(as_workbook(Logs=TABLE)[:-200], "cut short"), (as_workbook(Logs=[]), "nothing on")],
    ids=["cut", "empty"],
)
def test_a_bad_workbook_is_named(content, message):
    with pytest.raises(Refusal, match=f"logs.xlsx .*{message}"):
        read(content, "logs.xlsx")


def test_a_stray_cell_in_the_far_corner_is_named_as_the_cause():
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(Logs=TABLE)))
    book.active["XFD1048576"] = "x"
    book.save(content := io.BytesIO())
    with pytest.raises(Refusal, match="stray cell"):
        read(content.getvalue(), "logs.xlsx")


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(workbook, "LARGEST_WORKBOOK", 1000)
    with pytest.raises(Refusal, match="unpacks to more than the limit"):
        read(as_workbook(Logs=TABLE), "logs.xlsx")


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006", rb"purl.oclc.org/ooxml/\1"),
        (b"<fill><patternFill", b"<fill/><fill><patternFill"),
    ],
    ids=["strict", "an empty fill"],
)
def test_a_workbook_whose_formats_cannot_be_read_gives_its_numbers_and_says_so(project, usual, other):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["answer"])
    book.active.cell(2, 1, 1.5).number_format = "0.00"
    book.save(saved)
    with zipfile.ZipFile(saved) as before, zipfile.ZipFile(changed, "w") as after:
        for name in before.namelist():
            after.writestr(name, re.sub(usual, other, before.read(name)))
    version = store(project, changed.getvalue(), "logs.xlsx")
    assert rows_of(version, "outputs") == [{"answer": "1.5"}]
    assert "number formats cannot be read" in " ".join(version.notes)
