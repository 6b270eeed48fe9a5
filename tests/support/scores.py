"""Measures and fields for `analysis`, from plain lists."""

import numpy as np
import pandas as pd

from analysis.fields import Field, FieldKind, Origin
from analysis.filters import field_of
from analysis.measures import Measure
from analysis.status import Status
from hive_sdk.outcomes import Kind


def measure(values, kind=Kind.NUMBER, direction="higher", passing=None, name="score"):
    values = pd.Categorical(values) if kind is Kind.LABEL else np.array(values, float)
    statuses = np.where(pd.isna(values), Status.SKIPPED, Status.SCORED).astype(np.int8)
    return Measure(name, kind, values, statuses, direction, passing)


def field(key, values, kind=FieldKind.CATEGORY):
    types = {FieldKind.DATE: "M8[us]"}
    array = pd.Categorical(values) if kind is FieldKind.CATEGORY else np.array(values, types.get(kind, float))
    return Field(key, kind, Origin.METADATA, lambda: array)


def matching(condition, fields):
    return condition.matches(field_of(condition, fields))
