"""A run's scores as a frame, from which all its figures are worked out."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.frame_cache import Cached, Disk, cached_frame
from experiments.frame_updates import changes_since, with_changes
from experiments.live.frames import live_frame
from experiments.models import Run


def run_frame(run: Run) -> pd.DataFrame:
    """As of `run.revision` or later. A value is missing unless its status is SCORED. Its index is the scores'."""
    if run.is_live:
        return live_frame(run)

    def updated(older: Cached | None) -> pd.DataFrame:
        revision, frame = older or (0, pd.DataFrame(index=pd.RangeIndex(run.version.rows)))
        return with_changes(frame, run, changes_since(run, revision, (0, run.version.rows)))

    return cached_frame(run.uid, run.revision, updated, Disk.RARELY if run.is_active else Disk.KEPT)


def score_numbers(run: Run, positions: NDArray[np.intp]) -> NDArray[Any]:
    return run.version.frozen.numbers[positions] if run.version.frozen else positions
