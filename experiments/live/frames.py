"""A live run's frame, which goes by datapoint number, and gains and loses rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import categories
from core.frame_cache import Cached, Disk, cached_frame, store
from core.memo import Memo
from experiments.frame_updates import changes_since, with_changes
from experiments.live.rosters import members
from experiments.models import Run

KEPT_REVISIONS = 5000  # Of its changes. An older frame is built anew.

_standing = Memo(4)


def live_frame(run: Run) -> pd.DataFrame:
    """Of its snapshot's rows, if it has one."""
    if frozen := run.version.frozen:
        key = run.uid, run.revision, run.version.uid
        return _standing.get(key, lambda: _at(_whole_frame(run), frozen.numbers))
    return _whole_frame(run)


def keep_live_frame(run: Run) -> None:
    """It never settles, so now and then it is left on disk for other processes to start from."""
    store(run.uid, Cached(run.revision, _whole_frame(run)))
    run.changes.filter(revision__lte=run.revision - 2 * KEPT_REVISIONS).delete()


def _whole_frame(run: Run) -> pd.DataFrame:
    disk = Disk.RARELY if run.is_active else Disk.KEPT
    return cached_frame(run.uid, run.revision, lambda older: _updated(run, older), disk)


def _updated(run: Run, older: Cached | None) -> pd.DataFrame:
    held = run.version.start, run.version.stop
    numbers = (numbers := members(run))[numbers.searchsorted(run.version.start) :]
    if older and older.revision >= run.revision - KEPT_REVISIONS:
        return with_changes(_at(older.frame, numbers), run, changes_since(run, older.revision, held))
    everything = {scorer_id: [held] for scorer_id in run.scorers.values_list("id", flat=True)}
    return with_changes(pd.DataFrame(index=pd.Index(numbers)), run, everything)


def _at(frame: pd.DataFrame, numbers: NDArray[np.int64]) -> pd.DataFrame:
    """For these datapoints. Those that it lacks are pending."""
    known, shared = frame.index.to_numpy(), min(len(frame), len(numbers))
    if np.array_equal(known[:shared], numbers[:shared]):  # As it is when rows have only been added.
        places: Any = slice(shared)
    else:
        places = known.searchsorted(numbers).clip(max=len(known) - 1)
        places[known[places] != numbers] = -1

    def taken(values: NDArray[Any], blank: float) -> Any:
        if not isinstance(places, slice):
            return np.where(places < 0, values.dtype.type(blank), values[places])
        return (
            np.append(values, np.full(len(numbers) - shared, blank, values.dtype))
            if shared < len(numbers)
            else values[places]
        )

    def column(values: Any) -> Any:
        if isinstance(values, pd.Categorical):
            return categories(taken(values.codes, -1), values.categories)
        return taken(values, 0 if values.dtype == np.int8 else np.nan)

    return pd.DataFrame(
        {name: column(each.values) for name, each in frame.items()}, pd.Index(numbers, copy=False), copy=False
    )
