"""Rows as a file. Each format comes back equal when it is imported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from core.errors import Refusal
from core.text import listed, quoted
from datasets.exports import text, typed
from datasets.exports.rows import ExportedRows


@dataclass(frozen=True)
class Format:
    title: str
    content_type: str
    chunks: Callable[[ExportedRows], Iterator[bytes]]  # Any refusal comes before the first.


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", text.as_csv),
    "xlsx": Format("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", typed.as_workbook),
    "jsonl": Format("JSON Lines", "application/jsonl", text.as_json_lines),
    "parquet": Format("Parquet", "application/vnd.apache.parquet", typed.as_parquet),
}


def format_of(file_name: str) -> Format:
    if found := FORMATS.get(file_name.rpartition(".")[2].lower()):
        return found
    raise Refusal(
        f"The ending of {quoted(file_name)} names no format. Use one of {listed(f'.{each}' for each in FORMATS)}."
    )
