"""The saved evaluators behind a run's scorers, which may have moved on since it pinned them."""

from typing import Any

from evaluators.catalog import SAVED, latest_versions
from experiments.models import Scorer


def saved_evaluator(scorer: Scorer) -> dict[str, Any] | None:
    """Its editor, its `key` in a picker, and any `newer` version. None if it was never saved, or has been deleted."""
    if not (version_id := scorer.settings.get("version_id")):
        return None
    if not (latest := latest_versions(scorer.run.project).filter(evaluator__versions=version_id).first()):
        return None
    return {
        "url": latest.evaluator.get_absolute_url(),
        "is_judge": scorer.source == Scorer.Source.JUDGE,
        "key": SAVED + latest.evaluator.name,
        "newer": None if latest.text == scorer.settings["text"] else latest.number,
    }
