"""A run's errors, grouped by cause."""

import re

import numpy as np
import pandas as pd
from django.db.models import Q

from analysis.fields import categories
from analysis.status import Status
from core.bulk import select_tuples
from core.memo import Memo
from core.text import shorten
from datasets.stored import row_numbers
from experiments.models import Metric, Run, Score

LONGEST_CAUSE = 200

# A line's number and an HTTP status are part of a cause. Other numbers, and what is quoted, come from the row.
_OF_THE_ROW = re.compile(
    r"(?P<kept>^Line \d+:|\b[45]\d\d:)"
    r"|“[^”]*”|\"[^\"]*\"|(?<!\w)'[^']*'|\b(?=\w*\d)\w{12,}\b|(?<![\w.-])\d+(?:[.,]\d+)*"
)

_causes = Memo(64 * 2**20, lambda causes: causes.nbytes + 1000)


def causes_of(run: Run, metric: Metric) -> pd.Categorical:
    """By position. Messages that differ only in what they quote of their row are one cause."""
    return _causes.get((run.uid, run.revision, metric.id), lambda: _read(run, metric))


def cause_in(message: str) -> str:
    first_line = message.strip().partition("\n")[0][: 5 * LONGEST_CAUSE]
    return shorten(_OF_THE_ROW.sub(lambda match: match["kept"] or "…", first_line), LONGEST_CAUSE) or "unknown"


def errors_under(metric: Metric) -> Q:
    """Its own, and those that it shares with its evaluator's other metrics."""
    siblings = list(Metric.objects.filter(scorer_id=metric.scorer_id).values_list("id", flat=True))
    return Q(metric__in=siblings, status=Status.ERROR) & (Q(metric=metric) | Q(whole_call=True))


def _read(run: Run, metric: Metric) -> pd.Categorical:
    found = select_tuples(Score.objects.filter(errors_under(metric)), ("number", "text"))
    messages, distinct = pd.factorize(np.array([text or "" for _, text in found], object))
    causes, names = pd.factorize(np.array(list(map(cause_in, distinct)), object), sort=True)
    numbers = row_numbers(run.version)
    codes = np.full(len(numbers), -1, np.int32)
    codes[numbers.searchsorted([number for number, _ in found])] = causes[messages]
    return categories(codes, names)
