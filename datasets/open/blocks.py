"""The frames of an open dataset: two for each block, indexed by datapoint number and kept current by deltas.

One has the short metadata. The other has the lengths of texts, which are slow to read and seldom wanted.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID, uuid5

import msgspec
import numpy as np
import pandas as pd
from cachetools import LRUCache
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from analysis.fields import categories
from core.bulk import select_tuples
from core.frame_cache import Cached, Disk, cached_frame, forget, store
from core.text import storable
from datasets.columns import Column, Record, ValueType, cell_text, keys_of
from datasets.frame_builder import LONGEST_CATEGORY, in_order
from datasets.models import Datapoint, DatasetVersion
from datasets.open import BLOCK
from datasets.open.writing import amended_since
from datasets.stored import JSON_FIELDS
from datasets.value_types import read_scalar

GROUP = "group_hash"  # Equal for rows that belong together.
KEPT_OF_A_LONG_VALUE = 80
WORTH_SHARING = 400  # Rows read. Then the frame is left on disk, for other processes to go on from.

_guard = threading.Lock()
_blocks: LRUCache[Any, tuple[int, Block]] = LRUCache(
    256 * 2**20, lambda kept: 1000 + sum(each.nbytes for each in kept[1].arrays.values())
)
_decode = msgspec.json.Decoder().decode


def group_hash(key: str) -> int:
    return xxh3_64_intdigest(key.partition(":")[0].encode()) >> 1


def block_revision(version: DatasetVersion, block: int) -> int:
    return int(version.block_revisions.get(str(block), 0))


class Block(NamedTuple):
    """A frame's arrays, which are many times quicker to reach than through pandas. Those of no row are left out."""

    first: int  # The number of its first row.
    arrays: dict[str, Any]


def block_of(version: DatasetVersion, block: int, *, lengths: bool = False) -> Block:
    def read() -> Block:
        update = partial(_updated, version, block, lengths)
        frame = cached_frame(_key(version, block, lengths), revision, update, Disk.SHARED)
        return Block(int(frame.index[0]), {str(name): values.values for name, values in frame.items()})

    revision, key = block_revision(version, block), (version.uid, block, lengths)
    with _guard:
        kept = _blocks.get(key)
    if kept is None or kept[0] < revision:
        kept = revision, read()
        with _guard:
            _blocks[key] = kept
    return kept[1]


def forget_block(version: DatasetVersion, block: int) -> None:
    for lengths in (False, True):
        forget(_key(version, block, lengths))


def blanks(column: Column, count: int) -> Any:
    match column.type:
        case ValueType.TEXT:
            return categories(np.full(count, -1, np.int8), [])
        case ValueType.LONG_TEXT:
            return np.zeros(count, np.int32)
    return np.full(count, "NaT", "M8[us]") if column.type is ValueType.DATE else np.full(count, np.nan)


def joined(parts: Sequence[Any], *, ordered: bool) -> Any:
    """One column from its parts. Only for a field do the categories have to be `ordered`."""
    if not isinstance(parts[0], pd.Categorical):
        return np.concatenate(parts)
    texts = [part.categories.tolist() for part in parts]
    names = list(dict.fromkeys(text for some in texts for text in some))
    names = in_order(names) if ordered else names
    places, kind = dict(zip(names, range(len(names)), strict=True)), np.min_scalar_type(-len(names) - 2)
    codes = [
        np.array([*map(places.__getitem__, some), -1], kind)[part.codes]
        for part, some in zip(parts, texts, strict=True)
    ]
    return categories(np.concatenate(codes), names)


def _key(version: DatasetVersion, block: int, lengths: bool) -> UUID:
    return uuid5(version.uid, f"{block} {lengths}")


def _updated(version: DatasetVersion, block: int, lengths: bool, older: Cached | None) -> pd.DataFrame:
    start, stop = max(version.start, block * BLOCK), min(version.stop, (block + 1) * BLOCK)
    columns = {each.frame_key: each for each in version.columns if (each.type is ValueType.LONG_TEXT) == lengths}
    stored, fields = Datapoint.objects.filter(dataset_id=version.dataset_id), JSON_FIELDS if lengths else ("metadata",)
    old = older.frame if older and older.frame.index.stop >= start else None  # type: ignore[attr-defined]
    fresh = start if old is None else int(old.index[-1]) + 1
    found = select_tuples(stored.filter(number__gte=fresh, number__lt=stop), ("number", "key", *fields))
    if older and old is not None:
        amended = [number for number in amended_since(version, older.revision) if start <= number < fresh]
        found += select_tuples(stored.filter(number__in=amended), ("number", "key", *fields)) if amended else []
    numbers, keys, *texts = zip(*found, strict=True) if found else [()] * (2 + len(fields))
    records = {name: _decode(f"[{','.join(some)}]") for name, some in zip(fields, texts, strict=True)}
    new = _arrays(columns, records)
    new |= {} if lengths else {GROUP: np.array(list(map(group_hash, keys)), np.int64)}
    # Each row comes from the old frame, or from those just read, which follow it.
    before = 0 if old is None else len(old)
    order = np.arange(start, stop) - (start if old is None else int(old.index[0]))
    order[np.array(numbers, np.intp) - start] = np.arange(before, before + len(numbers))
    arrays, is_in_order = {}, np.array_equal(order, np.arange(before + len(numbers)))  # A query promises no order.
    for name in dict.fromkeys([*new, *([] if old is None else map(str, old))]):
        earlier = old[name].values if old is not None and name in old else new[name][:0]
        earlier = earlier if len(earlier) == before else blanks(columns[name], before)
        later = new[name] if name in new else blanks(columns[name], len(numbers))
        whole = joined([earlier, later], ordered=False)
        arrays[name] = whole if is_in_order else whole.take(order.clip(max=len(whole) - 1))
    frame = pd.DataFrame(arrays, pd.RangeIndex(start, stop), copy=False)
    if len(numbers) >= WORTH_SHARING or fresh < stop == (block + 1) * BLOCK:
        store(_key(version, block, lengths), Cached(block_revision(version, block), frame), smallest=0)
    return frame


def _arrays(columns: dict[str, Column], records: dict[str, list[Record]]) -> dict[str, Any]:
    present, arrays = {name: set(keys_of(some)) for name, some in records.items()}, {}
    for frame_key, column in columns.items():
        name, *path = column.identity
        if path[0] in present[name]:
            cells: list[Any] = records[name]
            for key in path:
                cells = [cell.get(key) if type(cell) is dict else None for cell in cells]
            arrays[frame_key] = _READERS[column.type](cells, column)
    return arrays


def _numbers(cells: list[Any], column: Column) -> NDArray[np.float64]:
    if set(map(type, cells)) <= ({bool, type(None)} if column.type is ValueType.BOOLEAN else {int, float, type(None)}):
        with suppress(OverflowError):
            return np.array(cells, np.float64)
    return np.array([read_scalar(cell_text(cell), column) for cell in cells], np.float64)


def _texts(cells: list[Any], _: Column) -> pd.Categorical:
    texts = cells if set(map(type, cells)) <= {str, type(None)} else list(map(cell_text, cells))
    shown = {text: _shown(text) for text in dict.fromkeys(texts) if text and not text.isspace()}
    names = {name: place for place, name in enumerate(dict.fromkeys(shown.values()))}
    places = {text: names[name] for text, name in shown.items()}
    return categories(np.array([places.get(text, -1) for text in texts], np.int32), names)


def _shown(text: str) -> str:
    text = text[:KEPT_OF_A_LONG_VALUE] + "…" if len(text) > LONGEST_CATEGORY else text
    return storable(text) if "\0" in text else text


_READERS: dict[ValueType, Callable[[list[Any], Column], Any]] = {
    ValueType.NUMBER: _numbers,
    ValueType.BOOLEAN: _numbers,
    ValueType.TEXT: _texts,
    ValueType.DATE: lambda cells, _: np.array([cell and cell.removesuffix("Z") for cell in cells], "M8[us]"),
    ValueType.LONG_TEXT: lambda cells, _: np.array([len(cell_text(cell)) for cell in cells], np.int32),
}
