"""Between HoneyHive's definition of a metric and the text of a Hive evaluator."""

import ast
from dataclasses import asdict
from math import ceil, inf
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from compat.base import Object
from compat.filters import Filter
from core.errors import Refusal
from core.text import unused_name
from evaluators import python_source
from evaluators.judges.definition import judge_from, judge_text, parse_judge
from evaluators.models import EvaluatorVersion, Language
from evaluators.scripts import is_script, names_evaluator
from projects.api import Strict

RETURNS = {"float": "number", "boolean": "boolean", "string": "label", "categorical": "label"}
DEFAULT_MODEL = "openai", "gpt-4o"


class Threshold(Strict):
    min: float | None = None
    max: float | None = None
    pass_when: bool | float | None = None
    passing_categories: list[str] | None = None


class Filters(Strict):
    conditions: list[Filter] = msgspec.field(default_factory=list, name="filterArray")


class Category(msgspec.Struct):
    category: str
    score: float | None = None


class Definition(Strict, kw_only=True):
    """As release 1.x has it."""

    name: str
    type: Literal["PYTHON", "LLM", "HUMAN", "COMPOSITE"]
    criteria: Annotated[str, Meta(min_length=1)]
    description: str | None = None
    return_type: Literal["float", "boolean", "string", "categorical"] = "float"
    enabled_in_prod: bool = False
    sampling_percentage: Annotated[float, Meta(ge=0, le=100)] = 10
    needs_ground_truth: bool = False
    filters: Filters = msgspec.field(default_factory=Filters)
    threshold: Threshold | None = None
    scale: Annotated[int, Meta(ge=2)] | None = None
    categories: list[Category] | None = None
    model_provider: str | None = None
    model_name: str | None = None
    child_metrics: list[Any] | None = None


def evaluator_text(definition: Definition) -> tuple[Language, str]:
    threshold = definition.threshold or Threshold()
    if definition.type not in ("PYTHON", "LLM") or definition.child_metrics:
        raise Refusal("Hive takes PYTHON and LLM metrics from this SDK. Write a composite as one Python function.")
    if threshold.passing_categories or any(each.score is not None for each in definition.categories or ()):
        raise Refusal(
            "In Hive a category has no score and does not pass or fail. Return a number or a boolean for that."
        )
    low, high = (threshold.min, threshold.max) if type(threshold.pass_when) is not float else [threshold.pass_when] * 2
    is_number = definition.return_type == "float"
    is_lower_better = (low is None and high is not None) if is_number else threshold.pass_when is False
    settings: Object = {
        "returns": RETURNS[definition.return_type],
        "direction": "lower" if is_lower_better else "higher",
        "passing": (low, high) if is_number and (low, high) != (None, None) else None,
        "needs_ground_truth": definition.needs_ground_truth,
    }
    if definition.type == "PYTHON":
        return Language.PYTHON, python_source.with_settings(_in_honeyhives_style(definition.criteria), settings)
    settings |= {
        "model": f"{definition.model_provider or DEFAULT_MODEL[0]}:{definition.model_name or DEFAULT_MODEL[1]}",
        "prompt": definition.criteria,
        "description": definition.description or "",
        "passing": settings["passing"] and (-inf if low is None else low, inf if high is None else high),
        "scale": (0, definition.scale or 5) if is_number else None,
        "labels": [each.category for each in definition.categories or ()] or None,
    }
    return Language.JUDGE, judge_text(judge_from(settings))


def revised(latest: EvaluatorVersion, before: str, after: str) -> str:
    """Its text, changed only as its definition's was. A definition cannot say all that a judge made in Hive does."""
    if before == after:
        return latest.text
    if latest.evaluator.language != Language.JUDGE:
        return after
    own, old, new = (asdict(parse_judge(text)) for text in (latest.text, before, after))
    return judge_text(judge_from(own | {name: value for name, value in new.items() if value != old[name]}))


def definition_of(version: EvaluatorVersion) -> Object:
    """The fields that an evaluator's own text settles."""
    traits = version.traits[0]
    found = {
        "type": "PYTHON",
        "criteria": version.text,
        "description": traits["description"],
        "return_type": {"boolean": "boolean", "label": "string"}.get(traits["returns"], "float"),
        "needs_ground_truth": traits["needs_ground_truth"],
        "threshold": traits["passing"] and dict(zip(("min", "max"), traits["passing"], strict=True)),
    }
    if version.evaluator.language == Language.JUDGE:
        judge = parse_judge(version.text)
        found |= {
            "type": "LLM",
            "criteria": judge.prompt,
            "model_provider": judge.provider_name,
            "model_name": judge.model_name,
            "scale": judge.scale and max(2, ceil(judge.scale[1])),
            "categories": [{"category": each} for each in judge.labels or ()],
        }
    return found


def _in_honeyhives_style(code: str) -> str:
    """An evaluator with no arguments gets HoneyHive's event on any row, so one is added to call the metric."""
    if python_source.syntax_error(code) or is_script(module := ast.parse(code)):
        return code
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    fitting = [each for each in functions if [argument.arg for argument in each.args.args] in ([], ["event"])]
    takers = fitting or [each for each in functions if len(each.args.args) == 1]
    if not takers or any(names_evaluator(mark) for each in functions for mark in each.decorator_list):
        return code
    # A helper is called by another function, and the metric by none.
    called = {
        node.id for each in functions for node in ast.walk(each) if isinstance(node, ast.Name) and node.id != each.name
    }
    main = next((each for each in takers if each.name not in called), takers[0])
    name = unused_name("metric", [each.name for each in functions]).translate(str.maketrans(" ", "_", "()"))
    return (
        f"{code.rstrip()}\n\n\n@evaluator\ndef {name}():\n    return {main.name}({'event' if main.args.args else ''})\n"
    )
