"""What rows can be filtered, sorted and grouped by: one array for each field, loaded when it is first used."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.intervals import Clusters

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp] | slice  # Positions. The slice is all of them, and spares a copy.
ALL_ROWS = slice(None)
LENGTH = ".length"  # After a long text's name, in the key of its field.


class FieldKind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"  # 1, 0 or NaN.
    CATEGORY = "category"  # A `pd.Categorical`.
    DATE = "date"


class Origin(StrEnum):
    """The values are headings in a menu."""

    SCORE = "Scores"
    METADATA = "Metadata"
    ID = "Id"
    INPUT_LENGTH = "Length of the inputs"
    OUTPUT_LENGTH = "Length of the outputs"
    LENGTH = "Length of other texts"
    STATUS = "Status"
    PAIRING = "Pairing"


@dataclass(eq=False)
class Field:
    key: str  # Its name in a filter.
    kind: FieldKind
    origin: Origin
    load: Callable[[], Any]
    label: str = ""
    verb: str = "is"
    holding: Callable[[str], Mask] | None = None  # For the length of a text: the rows in which that holds a phrase.

    def __post_init__(self) -> None:
        self.label = self.label or self.key

    @cached_property
    def values(self) -> Any:
        return self.load()

    @property
    def is_outcome(self) -> bool:
        """Whether it comes of the run. Rows chosen by an outcome are no fair sample of it."""
        return self.origin in (Origin.SCORE, Origin.STATUS, Origin.OUTPUT_LENGTH)


class Fields(Mapping[str, Field]):
    """By key. A field whose key is taken gets a number after it."""

    def __init__(self, fields: Iterable[Field] = ()) -> None:
        self._by_key: dict[str, Field] = {}
        for each in fields:
            self.add(each)

    def add(self, new: Field) -> Field:
        if new.key in self._by_key:
            suffix = next(f" ({number})" for number in count(2) if f"{new.key} ({number})" not in self._by_key)
            new.key, new.label = new.key + suffix, new.label + suffix
        self._by_key[new.key] = new
        return new

    def __getitem__(self, key: str) -> Field:
        return self._by_key[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_key)

    def __len__(self) -> int:
        return len(self._by_key)

    def of(self, *origins: Origin) -> list[Field]:
        return [each for origin in origins for each in self._by_key.values() if each.origin is origin]


def categories(codes: NDArray[Any], names: Iterable[str]) -> pd.Categorical:
    """A code of -1 is blank."""
    return pd.Categorical.from_codes(codes, pd.Index(list(names), dtype=object), validate=False)


def category_counts(values: pd.Categorical) -> NDArray[np.intp]:
    """In the order of its categories, without the blanks."""
    return np.bincount(values.codes.astype(np.intp) + 1, minlength=len(values.categories) + 1)[1:]


def clusters_of(values: Any) -> Clusters:
    """Rows with the same value share a cluster, and each blank one is alone."""
    codes = (values.codes if isinstance(values, pd.Categorical) else pd.factorize(values)[0]).astype(np.intp)
    blank = np.flatnonzero(codes < 0)
    codes[blank] = codes.max(initial=-1) + 1 + np.arange(len(blank))
    return codes
