"""How well two opinions of the same rows agree. The second is the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.correlation import Figure, correlations
from analysis.fields import categories
from analysis.filters import number_text
from analysis.intervals import ALPHA, UPPER_QUANTILE, Clusters, Numbers, row_worth, wilson

MOST_SHOWN = 20  # Classes. Kappa counts them all.
MOST_SIMULATED = 12
MOST_POINTS = 11  # Of a scale whose numbers are also read as classes.
DRAWS = 4000
DISPUTED = "(disputed)"  # The label of a row on which reviewers are evenly split.
_YES_NO = {"true": "yes", "false": "no"}


@dataclass(frozen=True)
class Opinions:
    values: Any  # Numbers or a `pd.Categorical`, missing where there is none.
    is_yes_no: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.values, pd.Categorical)


@dataclass(frozen=True)
class ClassFigures:
    name: str
    rows: int  # In the reference.
    precision: Figure | None
    recall: Figure | None
    f1: Figure | None


@dataclass
class Agreement:
    labelled: int = 0
    split: int = 0  # Rows that are left out because their raters or their trials are split.
    classes: tuple[pd.Categorical, pd.Categorical] | None = None  # For every row, with shared categories.
    names: list[str] = field(default_factory=list)
    matrix: list[list[int]] = field(default_factory=list)  # A line for each class of the reference.
    share: Figure | None = None
    kappa: Figure | None = None  # None if both only ever say one thing.
    by_class: list[ClassFigures] = field(default_factory=list)
    correlations: dict[str, Figure | None] = field(default_factory=dict)
    # Rows that shaped the first opinion flatter it. They are either among those counted, or left out.
    is_flattered: bool = False
    set_aside: int = 0


def agreement(
    given: Opinions, reference: Opinions, rows: Any = slice(None), clusters: Clusters | None = None
) -> Agreement:
    """`clusters` are those of `rows`."""
    found, sides = Agreement(), (given, reference)
    both = ~(pd.isna(given.values) | pd.isna(reference.values))[rows]
    are_numbers = not (given.is_text or reference.is_text or (given.is_yes_no and reference.is_yes_no))
    if are_numbers:
        first, second = (side.values[rows][both] for side in sides)
        found.labelled = len(first)
        found.correlations = correlations(first, second, None if clusters is None else clusters[both])
    if not are_numbers or all(_is_scale(side.values) for side in sides):
        found.classes = _shared_classes(sides)
        first, second = (each.codes[rows] for each in found.classes)
        usable = (first >= 0) & (second >= 0)
        found.labelled, found.split = int(np.count_nonzero(usable)), int(np.count_nonzero(both & ~usable))
        if found.labelled:
            first, second = first[usable].astype(np.intp), second[usable].astype(np.intp)
            worth = 1 if clusters is None else row_worth((first == second).astype(float), clusters[usable])
            _count(found, first, second, found.classes[0].categories.tolist(), worth)
    return found


def _is_scale(values: Numbers) -> bool:
    distinct = pd.unique(values[~np.isnan(values)])
    return len(distinct) <= MOST_POINTS and bool((distinct == distinct.round()).all())


def _shared_classes(sides: Sequence[Opinions]) -> tuple[pd.Categorical, pd.Categorical]:
    """Labels are the same whatever their letter case. Beside a yes/no, so are yes, true and 1."""
    has_yes_no, shown, coded = any(side.is_yes_no for side in sides), dict[str, str](), []
    spellings = _YES_NO | {"1": "yes", "0": "no"} if has_yes_no else {}
    for side in reversed(sides):
        if side.is_text:
            codes, texts = side.values.codes, side.values.categories.tolist()
        elif side.is_yes_no:
            codes, texts = (side.values == 0) + np.int8(2) * (side.values == 1) - np.int8(1), ["0", "1"]
        else:
            codes, distinct = pd.factorize(side.values)
            texts = list(map(number_text, distinct))
        texts = [spellings.get(text.strip().casefold(), text.strip()) for text in texts]
        coded.append((codes, [None if text == DISPUTED else shown.setdefault(text.casefold(), text) for text in texts]))
    names = pd.Index(
        sorted(shown.values(), key=lambda name: (len(name) * name.isdecimal(), name.casefold())), dtype=object
    )
    reference, given = (
        categories(np.append(names.get_indexer(pd.Index(texts, dtype=object)), -1)[codes], names)
        for codes, texts in coded
    )
    return given, reference


def _count(
    found: Agreement, given: NDArray[np.intp], reference: NDArray[np.intp], names: list[str], worth: float
) -> None:
    rows, size = len(given), len(names)
    said, true, hits = (np.bincount(each, minlength=size) for each in (given, reference, given[given == reference]))
    present = np.flatnonzero(said + true)
    shown = np.sort(present[np.argsort(-(said + true)[present], kind="stable")[:MOST_SHOWN]])
    places = np.full(size, len(shown))
    places[shown] = np.arange(len(shown))
    cells = np.bincount(places[reference] * (len(shown) + 1) + places[given], minlength=(len(shown) + 1) ** 2)
    matrix = cells.reshape(len(shown) + 1, -1)[:-1, :-1]

    def share(part: int, whole: int) -> Figure | None:
        return (part / whole, *wilson(part * worth, whole * worth)) if whole else None

    found.names, found.matrix, found.share = [names[at] for at in shown], matrix.tolist(), share(int(hits.sum()), rows)
    for at in shown:
        hit, overlap = int(hits[at]), share(int(hits[at]), int(said[at] + true[at] - hits[at]))
        f1: Any = overlap and tuple(2 * each / (1 + each) for each in overlap if each is not None)
        found.by_class.append(
            ClassFigures(names[at], int(true[at]), share(hit, int(said[at])), share(hit, int(true[at])), f1)
        )
    chance = float(said.astype(float) @ true) / rows**2
    if found.share and chance < 1:
        kappa, low, high = (((each or 0) - chance) / (1 - chance) for each in found.share)
        if len(present) <= MOST_SIMULATED:
            low, high = _kappa_interval(matrix * worth)
        found.kappa = kappa, max(-1, min(low, kappa)), max(high, kappa)


def _kappa_interval(matrix: NDArray[Any]) -> tuple[float, float]:
    """From Jeffreys' posterior of the table. The textbook interval has no width when a few rows all agree."""
    size = len(matrix)
    tables = np.random.default_rng(0).dirichlet(matrix.ravel() + 2 / size**2, DRAWS).reshape(DRAWS, size, size)
    chance = (tables.sum(axis=1) * tables.sum(axis=2)).sum(axis=1)
    low, high = np.quantile((np.trace(tables, axis1=1, axis2=2) - chance) / (1 - chance), [ALPHA / 2, UPPER_QUANTILE])
    return float(low), float(high)
