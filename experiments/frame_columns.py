"""What a run's frame holds: a value and a status for each metric."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.status import Status
from experiments.models import Metric, Run

OUTPUT_LENGTH = "output length"


def value_key(metric: Metric) -> str:
    return f"score:{metric.id}"


def status_key(metric: Metric) -> str:
    return f"status:{metric.id}"


def trials_key(metric: Metric) -> str:
    return f"trials:{metric.id}"


def metric_columns(frame: pd.DataFrame, metric: Metric) -> tuple[pd.Series[Any], pd.Series[Any]]:
    """Its values and statuses. A metric newer than the frame has not scored a row yet."""
    if value_key(metric) in frame:
        return frame[value_key(metric)], frame[status_key(metric)]
    return pd.Series(np.nan, frame.index), pd.Series(np.int8(Status.PENDING), frame.index)


def last_change(frame: pd.DataFrame, run: Run, metric: Metric) -> int:
    """A revision that lasts as long as this metric's scores do, so that a label outdates no other's figures."""
    return int(frame.attrs.get(metric.scorer_id, run.revision))


def scored_trials(frame: pd.DataFrame, metric: Metric) -> NDArray[Any]:
    """For each row, how many of its trials have a score."""
    if trials_key(metric) in frame:
        return frame[trials_key(metric)].to_numpy()
    return np.asarray(metric_columns(frame, metric)[1] == int(Status.SCORED), np.int16)


def output_lengths(frame: pd.DataFrame) -> NDArray[np.int32]:
    """Of the outputs that the run made, as the mean of each row's trials."""
    return frame[OUTPUT_LENGTH].to_numpy() if OUTPUT_LENGTH in frame else np.zeros(len(frame), np.int32)
