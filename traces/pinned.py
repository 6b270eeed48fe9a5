"""The saved evaluators behind a run's scorers, which may have moved on since it pinned them."""

from typing import Any

from evaluators.catalog import SAVED, latest_versions
from evaluators.models import Evaluator
from experiments.models import Run, Scorer


def saved_evaluator(scorer: Scorer) -> dict[str, Any] | None:
    """Its editor, its `key` in a picker, and any `newer` version. None if it was never saved, or has been deleted."""
    if not (version_id := scorer.settings.get("version_id")):
        return None
    if not (latest := latest_versions(scorer.run.project).filter(evaluator__versions=version_id).first()):
        return None
    return {
        "url": latest.evaluator.get_absolute_url() + "?source=traffic" * scorer.run.is_live,
        "is_judge": scorer.source == Scorer.Source.JUDGE,
        "key": SAVED + latest.evaluator.name,
        "newer": None if latest.text == scorer.settings["text"] else latest.number,
    }


def monitors_behind(evaluator: Evaluator) -> list[Scorer]:
    """One for each monitor that scores with an older version."""
    older = set(evaluator.versions.exclude(text=evaluator.versions.latest("number").text).values_list("id", flat=True))
    live = Scorer.objects.filter(run__project=evaluator.project_id, run__source=Run.Source.TRAFFIC, is_retired=False)
    found = {
        each.run_id: each for each in live.select_related("run__project") if each.settings.get("version_id") in older
    }
    return list(found.values())
