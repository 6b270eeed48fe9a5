"""The list of evaluators to tick, wherever a run is set up."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.http import QueryDict

from datasets.columns import Column
from evaluators.catalog import SAVED, candidate_columns, compared_with, latest_versions, missing_role, named_choice
from evaluators.choices import Choice
from hive_sdk.built_in import BUILT_INS
from projects.models import Project


def picker_items(
    project: Project,
    columns: list[Column] | None,
    posted: QueryDict,
    is_present: Callable[[Choice], bool] | None = None,
) -> list[dict[str, Any]]:
    """The project's own evaluators come first. Traffic has no fixed `columns`."""
    items = []
    for choice in (*map(Choice.saved, latest_versions(project)), *map(Choice, BUILT_INS)):
        key, against = SAVED + choice.name if choice.language else choice.name, compared_with(choice)
        item = {
            "key": key,
            "choice": choice,
            "needs_ground_truth": against == "expected",
            "ticked": key in (*posted.getlist("evaluator"), *posted.getlist("wanted")),
            "already": bool(is_present and is_present(choice)),
            "missing": None if columns is None else missing_role(choice, columns),
            "is_for_traffic": columns is None,
        }
        if choice.language:
            item["description"] = choice.traits[0].description.partition("\n")[0]
        else:
            built_in = BUILT_INS[key]
            item |= {
                "description": built_in.description,
                "candidates": candidate_columns(against, columns or []),
                "compares": bool(against),
                "picked": posted.get(f"column-{key}") or against,
                "model": built_in.model and (posted.get(f"model-{key}") or built_in.model),
                "missing_extra": built_in.missing_extra,
            }
        items.append(item)
    return items


def posted_choices(project: Project, posted: QueryDict) -> list[Choice]:
    return [
        replace(
            named_choice(project, key),
            column=posted.get(f"column-{key}") or None,
            model=posted.get(f"model-{key}", "").strip() or None,
        )
        for key in posted.getlist("evaluator")
    ]
