"""Files as people save them, read as records. What a file holds counts for more than its ending."""

import re
from dataclasses import replace
from pathlib import PurePath

from datasets.readers import packed, parquet
from datasets.readers.base import BadFile, Reader, ReadOptions, Source
from datasets.readers.decoding import decoded, detect_encoding
from datasets.readers.delimited import DelimitedReader
from datasets.readers.json_rows import JsonReader
from datasets.readers.limits import LARGEST_FILE
from datasets.readers.workbook import WorkbookReader

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
FOREIGN_SIGNATURES = {
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "a SQLite database. Read it through a connection, or as sqlite:///FILE with --query",
}
JSON_START = re.compile(r'\s*(```\w*\s*)?(\[\s*)?\{\s*"')
FORMATS = "Hive reads CSV, Excel, JSON, JSON Lines and Parquet."


def check_size(name: str, size: int) -> None:
    if size <= 0:
        raise BadFile(f"{name} is empty.")
    if size > LARGEST_FILE:
        raise BadFile(f"{name} is larger than the limit of {LARGEST_FILE >> 30} GB. Split it into parts.")


def open_reader(source: Source, options: ReadOptions) -> Reader:
    check_size(source.name, source.size)
    if is_packed := _start_of(source).startswith(packed.SIGNATURE):
        source = packed.unpacked(source)
    signature, ending = _start_of(source), PurePath(source.name.lower().removesuffix(".gz")).suffix
    is_parquet = signature.startswith(parquet.SIGNATURE) and not signature[4:5].decode("latin-1").isprintable()
    if is_parquet or signature.startswith(WORKBOOK_SIGNATURES):
        if is_packed:
            raise BadFile(
                f"{source.name} holds a workbook or a Parquet file, which is already packed. Unpack it first."
            )
        options = replace(options, encoding=None, separator=None)
        if is_parquet:
            return parquet.ParquetReader(source, replace(options, header_row=None, sheet=None))
        return WorkbookReader(source, options)
    for start, what in FOREIGN_SIGNATURES.items():
        if signature.startswith(start):
            raise BadFile(f"{source.name} is {what}. {FORMATS}")
    encoding = options.encoding or detect_encoding(source)
    if encoding is None:
        raise BadFile(f"{source.name} holds binary data, not text or a workbook. {FORMATS}")
    packed.probe(source)
    with decoded(source, encoding, mends=True) as text:
        head = text.read(4096)
    if ending in (".json", ".jsonl", ".ndjson") or JSON_START.match(head):
        reader: Reader = JsonReader(source, replace(options, encoding=encoding, separator=None, header_row=None))
    else:
        reader = DelimitedReader(source, replace(options, encoding=encoding, sheet=None))
    if not options.encoding and not encoding.startswith("utf"):
        reader.standing_notes.append(
            f"The file is not in UTF-8, and was read as {encoding}. If its letters look wrong, choose the encoding."
        )
    return reader


def _start_of(source: Source) -> bytes:
    source.file.seek(0)
    return source.file.read(16)
