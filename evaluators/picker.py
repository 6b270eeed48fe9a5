"""The list of evaluators to tick, wherever a run is set up."""

from collections.abc import Collection
from typing import Any

from django.http import QueryDict

from datasets.columns import Column
from evaluators.catalog import Choice, candidate_columns, missing_role
from hive_sdk.built_in import BUILT_INS, BuiltIn


def described(built_in: BuiltIn) -> dict[str, Any]:
    """For a template, which would call the evaluator itself."""
    return {
        name: getattr(built_in, name) for name in ("name", "description", "direction", "against", "needs_ground_truth")
    }


def picker_items(columns: list[Column], posted: QueryDict, already: Collection[str] = ()) -> list[dict[str, Any]]:
    items = []
    for key, built_in in BUILT_INS.items():
        candidates = candidate_columns(built_in, columns)
        picked = posted.get(f"column-{key}", built_in.against)
        items.append(
            {
                **described(built_in),
                "ticked": key in posted.getlist("evaluator"),
                "already": key in already,
                "missing": missing_role(built_in, columns),
                "candidates": candidates,
                "picked": picked if picked in candidates else None,
            }
        )
    return items


def posted_choices(posted: QueryDict) -> list[Choice]:
    return [Choice(key, posted.get(f"column-{key}") or None) for key in posted.getlist("evaluator")]
