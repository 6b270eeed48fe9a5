"""Small files, built in memory."""

import csv
import io
import json
import tempfile
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import xlwt

LOGS = [
    {"id": "a1", "question": "Capital of France?", "expected": "Paris", "answer": "paris", "topic": "maps"},
    {"id": "a2", "question": "Capital of England?", "expected": "London", "answer": "Paris", "topic": "maps"},
    {"id": "a3", "question": "Who jumps?", "expected": "The quick brown fox", "answer": "A quick brown dog",
     "topic": "tales"},
    {"id": "a4", "question": "Où est le café ?", "expected": "", "answer": 'Là, "à gauche"\nau fond', "topic": "maps"},
]  # fmt: skip


def as_table(records):
    return [list(records[0]), *(list(record.values()) for record in records)]


def as_csv(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(as_table(records))
    return text.getvalue()


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def numbered(count):
    """Every fourth answer is right."""
    return [
        {"question": f"q {n}", "expected": f"a {n}", "answer": f"a {n if n % 4 == 0 else 'x'}"} for n in range(count)
    ]


def as_old_workbook(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Logs")
    for line, cells in enumerate(rows):
        for place, cell in enumerate(cells):
            sheet.write(line, place, cell)
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_open_document(rows):
    pd.DataFrame(rows).to_excel(content := io.BytesIO(), engine="odf", header=False, index=False)
    return content.getvalue()


def as_parquet(source):
    """Of records, or of a query in DuckDB's SQL."""
    with tempfile.TemporaryDirectory() as folder:
        table = duckdb.sql(source) if isinstance(source, str) else duckdb.from_df(pd.DataFrame(source, dtype=object))
        table.write_parquet(f"{folder}/x.parquet")
        return Path(folder, "x.parquet").read_bytes()
