"""Tables whose cells hold JSON, and those whose headers spell out a datapoint's shape, as Hive's own exports do.

Such a header is `inputs.question` or `metadata.user.plan`, followed by " (JSON)" if its cells are written as JSON.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import msgspec

from core.text import DEEPEST_NESTING, quoted
from datasets.columns import (
    ANNOTATIONS,
    ENVELOPES,
    METADATA,
    TEXT_FIELDS,
    Path,
    Record,
    cell_text,
    depth_of,
    keys_of,
    leaves,
    put,
    same_name,
)
from datasets.readers.log import Log
from datasets.value_types import TEXT, are_numbers
from datasets.vocabulary import SCORE, words

JSON_TYPE = "json"  # Among the types that a user may choose, the one that readers apply.
JSON_MARK = " (JSON)"
SAMPLE_ROWS = 20
# A spreadsheet would run these as formulas, so an export puts an apostrophe before them. Figures are safe.
LIKE_A_FORMULA = re.compile(r"'*(?![-+]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%?\Z|-\Z)(?:[\t\r]|\s*[-=+@＝＋－＠])")

_ENVELOPED = re.compile(rf"({'|'.join((*ENVELOPES, METADATA, *ANNOTATIONS))})\.(.+)", re.DOTALL)
_HOLDERS = {"inputs", "input", "ground_truth", "ground_truths", METADATA, "messages"}


def header_of(path: Path, holds_json: bool) -> str:
    inner = [re.sub(r"[.\\]", r"\\\g<0>", key) for key in path[1:]] if path[0] == METADATA else path[1:]
    return ".".join((path[0], *inner)) + JSON_MARK * holds_json


def is_shaped(names: Iterable[str]) -> bool:
    names = list(names)
    envelopes = [match[1] for name in names if (match := _ENVELOPED.match(name))]
    only_metadata = envelopes.count(METADATA) >= max(1, len(names) - 1)
    return (
        only_metadata
        or any(name.endswith(JSON_MARK) for name in names)
        or bool({*envelopes} & ({*ENVELOPES} - {"scores"}))
    )


def with_cells_opened(
    records: Iterator[Record], types: dict[str, str], log: Log, *, is_table: bool, is_spreadsheet: bool
) -> Iterator[Record]:
    """`types` gains those that the rows' shape settles."""
    sample = list(islice(records, SAMPLE_ROWS))
    names, records = keys_of(sample), chain(sample, records)
    chosen = {same_name(typed, names): word for typed, word in types.items()}
    as_json = {name for name in names if chosen.get(name) == JSON_TYPE}
    if is_table:
        as_json |= {name for name in names if name not in chosen and _holds_json(name, sample)}
        if "inputs" in as_json and "outputs" not in chosen and _are_objects(sample, "outputs"):
            as_json.add("outputs")
    types |= {name: TEXT for name in _written_as_text(sample, is_table) if name not in types}
    steps: list[Callable[[Record, int], Record]] = []
    shaped = is_table and is_shaped(names)
    if shaped and is_spreadsheet:
        steps.append(lambda record, _: _without_apostrophes(record))
    if as_json:
        steps.append(lambda record, number: _opened(record, number, as_json, log))
        log.notes += [f"Read {quoted(name)} as JSON." for name in names if name in as_json and JSON_MARK not in name]
    if shaped:
        paths = _paths(names)
        steps.append(lambda record, _: _nested(record, paths))
    return _through(records, steps) if steps else records


def _written_as_text(sample: list[Record], is_table: bool) -> Iterator[str]:
    """An export writes numbers as numbers, so its metadata in quotes is text, however it looks."""
    if is_table:
        marked = (name for name in keys_of(sample) if name.startswith(f"{METADATA}.") and name.endswith(JSON_MARK))
        columns = {name.removesuffix(JSON_MARK): [_decoded(row.get(name) or "") for row in sample] for name in marked}
    elif all(row.keys() >= {*TEXT_FIELDS.values(), METADATA} for row in sample):
        columns = {".".join(path): cells for path, cells in leaves([{METADATA: row[METADATA]} for row in sample])}
    else:
        return
    for name, cells in columns.items():
        are_texts = all(isinstance(cell, str | None) for cell in cells)
        if are_texts and SCORE.isdisjoint(words(name)) and are_numbers(list(filter(None, cells))):
            yield name


def _through(records: Iterator[Record], steps: list[Callable[[Record, int], Record]]) -> Iterator[Record]:
    for number, record in enumerate(records, 1):
        for step in steps:
            record = step(record, number)
        yield record


def _holds_json(name: str, sample: list[Record]) -> bool:
    """An output that is JSON stays the text that the model wrote, unless its header says otherwise."""
    return name.endswith(JSON_MARK) or (name.lower() in _HOLDERS and _are_objects(sample, name))


def _are_objects(sample: list[Record], name: str) -> bool:
    texts = [text for record in sample if isinstance(text := record.get(name), str) and text.strip()]
    return 2 * sum(isinstance(_decoded(text), dict | list) for text in texts) >= len(texts) > 0


def _decoded(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        if depth_of(value := msgspec.json.decode(text)) < DEEPEST_NESTING:
            return value
    return text


def _opened(record: Record, number: int, names: set[str], log: Log) -> Record:
    for name in names:
        if isinstance(text := record.get(name), str):
            value = _decoded(text) if text else None
            # A bare number in a foreign file's column of objects keeps the text that it was.
            record[name] = value if isinstance(value, dict | list | None) or JSON_MARK in name else text
            if value == text and text.lstrip().startswith(("{", "[")):
                sentence = f"Kept {quoted(name.removesuffix(JSON_MARK))} as text in {{}} where it is not valid JSON"
                log.note_row(sentence, f"row {number:,}", cell_text(text))
    return record


def _without_apostrophes(record: Record) -> Record:
    for name, cell in record.items():
        if type(cell) is str and cell[:1] == "'" and LIKE_A_FORMULA.match(cell):
            record[name] = cell[1:]
    return record


def _paths(names: list[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for name in names:
        bare = name.removesuffix(JSON_MARK)
        if not (match := _ENVELOPED.match(bare)):
            paths[name] = (bare,)
        elif match[1] == METADATA:
            keys = re.findall(r"((?:\\.|[^.\\]|\\\Z)*)\.", match[2] + ".", re.DOTALL)
            paths[name] = (METADATA, *(re.sub(r"\\(.)", r"\1", key) for key in keys))
        else:
            paths[name] = (match[1], match[2])
    # One that would lie inside another's cell, or in its place, keeps its header as its name.
    taken = list(paths.values())
    clashes = [
        name
        for name, path in paths.items()
        if taken.count(path) > 1 or any(path[:n] in taken for n in range(1, len(path)))
    ]
    return paths | {name: (name,) for name in clashes}


def _nested(record: Record, paths: dict[str, Path]) -> Record:
    nested: Record = {}
    for name, cell in record.items():
        put(nested, paths.get(name) or (name,), cell)
    return nested
