"""The evaluators of an earlier run, as a form offers them for the next."""

from typing import Any

from django.http import QueryDict

from core.text import without_count
from evaluators.choices import Choice
from experiments.models import Run, Scorer
from experiments.run_rows import origin_of
from experiments.scorers import choice_of


def ticks_like(run: Run) -> QueryDict:
    """What the picker would have posted."""
    ticks = QueryDict(mutable=True)
    for scorer in run.scorers.filter(source=Scorer.Source.BUILT_IN).order_by("id"):
        ticks.appendlist("evaluator", key := scorer.settings["key"])
        ticks.update({f"{option}-{key}": scorer.settings[option] or "" for option in ("column", "model")})
    ticks.setlist("kept", [str(scorer.id) for scorer in _users_own(run)])
    return ticks


def kept_items(run: Run | None, posted: QueryDict) -> list[dict[str, Any]]:
    """Users' evaluators at the very version that the run had, which may no longer be the saved one."""
    return [
        {
            "id": scorer.id,
            "name": ", ".join(names),
            "origin": origin_of(scorer),
            "ticked": str(scorer.id) in posted.getlist("kept"),
        }
        for scorer, names in (_users_own(run) if run else {}).items()
    ]


def kept_choices(run: Run | None, posted: QueryDict) -> list[Choice]:
    return [
        choice_of(scorer) for scorer in (_users_own(run) if run else ()) if str(scorer.id) in posted.getlist("kept")
    ]


def _users_own(run: Run) -> dict[Scorer, list[str]]:
    """The first scorer of each text, with the names of all its functions."""
    by_text: dict[str, list[Scorer]] = {}
    for scorer in run.scorers.order_by("id"):
        if scorer.is_users:
            by_text.setdefault(scorer.settings["text"], []).append(scorer)
    return {scorers[0]: [without_count(each.name) for each in scorers] for scorers in by_text.values()}
