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
from experiments.frames import run_frame
from experiments.models import Metric, Run, Score

LONGEST_CAUSE = 200
FEW_WORDINGS = 5

# A line's number and an HTTP status are part of a cause. Other numbers, and what is quoted, come from the row.
_OF_THE_ROW = re.compile(
    r"(?P<kept>^Line \d+:|\b[45]\d\d:)"
    r"|“[^”]*”|\"[^\"]*\"|(?<!\w)'[^']*'|\b(?=\w*\d)\w{12,}\b|(?<![\w.-])\d+(?:[.,]\d+)*"
)

_causes = Memo(64 * 2**20, lambda causes: causes.nbytes + 1000)


def causes_of(run: Run, metric: Metric) -> pd.Categorical:
    """By position. Messages that differ only in what they quote of their row are one cause."""
    return _causes.get((run.uid, run.revision, run.version.uid, metric.id), lambda: _read(run, metric))


def errors_under(metric: Metric) -> Q:
    """Its own, and those that it shares with its evaluator's other metrics."""
    siblings = list(Metric.objects.filter(scorer_id=metric.scorer_id).values_list("id", flat=True))
    return Q(metric__in=siblings, status=Status.ERROR) & (Q(metric=metric) | Q(whole_call=True))


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0][: 5 * LONGEST_CAUSE] or "unknown"


def _read(run: Run, metric: Metric) -> pd.Categorical:
    found = select_tuples(Score.objects.filter(errors_under(metric)), ("number", "text"))
    messages, distinct = pd.factorize(np.array([text or "" for _, text in found], object))
    lines = pd.DataFrame(
        {"line": list(map(_first_line, distinct)), "rows": np.bincount(messages, minlength=len(distinct))}
    )
    patterns = lines["line"].map(lambda line: _OF_THE_ROW.sub(lambda match: match["kept"] or "…", line))
    groups = lines.groupby(patterns)
    wordings, rows = groups["line"].transform("nunique"), groups["rows"].transform("sum")
    # A few messages that each recur are different causes, such as two HTTP statuses.
    are_own = (wordings == 1) | ((wordings <= FEW_WORDINGS) & (rows >= 2 * wordings))
    shown = [shorten(cause, LONGEST_CAUSE) for cause in lines["line"].where(are_own, patterns)]
    causes, names = pd.factorize(np.array(shown, object), sort=True)
    codes, positions = (
        np.full(run.version.rows, -1, np.int32),
        run_frame(run).index.get_indexer(pd.Index([number for number, _ in found], dtype="int64")),
    )
    codes[positions[positions >= 0]] = causes[messages][positions >= 0]
    return categories(codes, names)
