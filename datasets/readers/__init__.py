"""Files as people save them, read as records. What a file holds counts for more than its ending."""

import re
from dataclasses import replace
from pathlib import PurePath

from datasets.readers.base import LARGEST_FILE, BadFile, Reader, ReadOptions, Source
from datasets.readers.decoding import decoded, detect_encoding
from datasets.readers.delimited import DelimitedReader
from datasets.readers.json_rows import JsonReader
from datasets.readers.workbook import WorkbookReader

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
FOREIGN_SIGNATURES = {
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "a Parquet file",
}
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
FORMATS = "Hive reads CSV, Excel, JSON and JSON Lines."


def check_size(name: str, size: int) -> None:
    if size <= 0:
        raise BadFile(f"{name} is empty.")
    if size > LARGEST_FILE:
        raise BadFile(f"{name} is larger than the limit of {LARGEST_FILE >> 30} GB. Split it into parts.")


def open_reader(source: Source, options: ReadOptions) -> Reader:
    check_size(source.name, source.size)
    source.file.seek(0)
    signature, ending = source.file.read(8), PurePath(source.name).suffix.lower()
    if signature.startswith(WORKBOOK_SIGNATURES):
        return WorkbookReader(source, ReadOptions(None, None, options.header_row, options.sheet, options.decimal))
    for start, what in FOREIGN_SIGNATURES.items():
        if signature.startswith(start):
            raise BadFile(f"{source.name} is {what}. {FORMATS}")
    encoding = options.encoding or detect_encoding(source)
    if encoding is None:
        raise BadFile(f"{source.name} holds binary data, not text or a workbook. {FORMATS}")
    with decoded(source, encoding) as text:
        head = text.read(4096)
    if ending in (".json", ".jsonl", ".ndjson") or JSON_START.match(head):
        reader: Reader = JsonReader(source, ReadOptions(encoding=encoding, decimal=options.decimal))
    else:
        reader = DelimitedReader(source, replace(options, encoding=encoding, sheet=None))
    if not options.encoding and not encoding.startswith(("utf", "ascii")):
        reader.standing_notes.append(
            f"The file is not in UTF-8, and was read as {encoding}. If its letters look wrong, choose the encoding."
        )
    return reader
