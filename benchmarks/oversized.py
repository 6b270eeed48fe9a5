"""Inputs of a chosen size, made without holding what they unpack to."""

import gzip
import io
import json
import tempfile
import zipfile
from pathlib import Path

import duckdb
import openpyxl

MEGABYTE = 2**20


def packed(start: bytes, unit: bytes, count: int, end: bytes = b"") -> bytes:
    """A gzip file of several members, so that a megabyte is packed once and repeated."""
    whole, rest = divmod(count, per_member := MEGABYTE // len(unit))
    return gzip.compress(start) + gzip.compress(unit * per_member) * whole + gzip.compress(unit * rest + end)


def packed_rows(size: int, letter: str) -> bytes:
    row = f"{letter * 500},yes\n".encode()
    return packed(b"question,answer\n", row, size // len(row) + 1)


def nested(levels: int) -> str:
    return "[" * levels + "]" * levels


def wide_csv(columns: int) -> bytes:
    return packed(b"q", b",a", columns - 1, b"\n") * 2


def wide_json(columns: int) -> bytes:
    return json.dumps({f"c{number}": 1 for number in range(columns)}).encode()


def parquet(query: str) -> bytes:

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        database.sql(query).write_parquet(path := f"{folder}/rows.parquet", compression="zstd")
        return Path(path).read_bytes()


def workbook(last_row: int = 2, last_column: int = 2) -> bytes:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.append(["question", "answer"])
    sheet.cell(last_row, last_column, "stray")
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook_that_declares(size: int) -> bytes:
    """Only its directory has the size, which is all that should be read of it."""
    with zipfile.ZipFile(content := io.BytesIO(workbook()), "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "")
        archive.infolist()[-1].file_size = size
    return content.getvalue()


def _field(number: int, size: int) -> bytes:
    """What stands before `size` bytes in protobuf."""
    groups = [size >> shift & 127 for shift in range(0, max(1, size.bit_length()), 7)]
    return bytes([number << 3 | 2, *(group | 128 for group in groups[:-1]), groups[-1]])


def protobuf_spans(count: int) -> bytes:
    scope = _field(2, 2 * count)
    return packed(_field(1, len(scope) + 2 * count) + scope, _field(2, 0), count)


def json_spans(count: int, span: str = "{}") -> bytes:
    start = '{"resourceSpans": [{"scopeSpans": [{"spans": [' + span
    return packed(start.encode(), b",{}", count - 1, b"]}]}]}")


def deep_json_span(levels: int) -> bytes:
    value = '{"arrayValue": {"values": [' * levels + "]}}" * levels
    ids = f'"traceId": "{1:032x}", "spanId": "{1:016x}"'
    return json_spans(1, f'{{{ids}, "attributes": [{{"key": "a", "value": {value}}}]}}')


def deep_protobuf_span(levels: int) -> bytes:
    # From the inside: a value and its list for each level, then an attribute, a span, a scope and a resource.
    size, heads = 0, []
    for number in [1, 5] * levels + [2, 9, 2, 2, 1]:
        heads.append(_field(number, size))
        size += len(heads[-1])
    return gzip.compress(b"".join(reversed(heads)))


def judge(prompt: str) -> str:
    return f'model = "openai:gpt-4o"\nreturns = "boolean"\nprompt = "{prompt}"\n'
