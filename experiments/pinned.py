"""The saved evaluators behind a run's scorers, which may have moved on since it pinned them."""

from typing import Any

from django.db.models import Q

from evaluators.catalog import SAVED, latest_versions
from evaluators.judges.definition import parse_judge
from evaluators.models import Evaluator, Language
from experiments.models import Run, Scorer
from experiments.scorers import prompt_misfit

MOST_LABELLED = 5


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
        "is_behind": not any(
            each.settings.get("text") == latest.text for each in scorer.run.scorers.all() if not each.is_retired
        ),
    }


def runs_behind(evaluator: Evaluator) -> list[tuple[Scorer, str | None]]:
    """One for each monitor, and each of the latest runs with labels, that has only older versions of it.

    With the reason, if the latest version cannot score that run.
    """
    latest = evaluator.versions.latest("number")
    older = set(evaluator.versions.exclude(text=latest.text).values_list("id", flat=True))
    runs = Run.objects.filter(project=evaluator.project_id)
    labelled = runs.filter(scorers__source=Scorer.Source.HUMAN).order_by("-id").values_list("id", flat=True)
    watched = Q(run__source=Run.Source.TRAFFIC) | Q(run__in=list(labelled.distinct()[:MOST_LABELLED]))
    scorers = (
        Scorer.objects.filter(watched, run__in=runs, is_retired=False).select_related("run__project").order_by("id")
    )
    current = {each.run_id for each in scorers if each.settings.get("text") == latest.text}
    found = {each.run_id: each for each in scorers if each.settings.get("version_id") in older}
    prompt = parse_judge(latest.text).prompt if evaluator.language == Language.JUDGE else ""
    return [
        (each, prompt_misfit(each.run, prompt) if prompt and not each.run.is_live else None)
        for run_id, each in found.items()
        if run_id not in current
    ]
