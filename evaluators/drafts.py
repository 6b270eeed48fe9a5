"""Between the editor's fields and an evaluator's text."""

from dataclasses import asdict
from math import inf, isfinite
from typing import Any

from django.http import QueryDict

from core.errors import Refusal
from core.text import quoted
from evaluators.choices import clean_text
from evaluators.judges.definition import Judge, judge_from, judge_text, parse_judge
from evaluators.judges.providers import provider_names
from evaluators.models import EvaluatorVersion, Language, Reply
from evaluators.python_source import DEFAULTS, read_settings
from projects.models import Project

STARTERS = {
    Language.PYTHON: '''def my_evaluator(outputs, inputs, ground_truth):
    """Say here what this checks."""
    # Return True or False, a number, or a label.
    # None skips the row.
    return len(outputs) < 200
''',
    Language.JUDGE: '''model = "openai:gpt-4o"
returns = "boolean"
prompt = """
Does the response answer the request?

<request>
{{ inputs }}
</request>

<response>
{{ outputs }}
</response>"""
''',
}


def usual_model(project: Project) -> str:
    """That of the latest judge that it saved or call that it made, or else a provider, for the user to complete."""
    providers, used = provider_names(), []
    judges = EvaluatorVersion.objects.filter(evaluator__project=project, evaluator__language=Language.JUDGE)
    if saved := judges.order_by("id").last():
        used.append((saved.created_at, parse_judge(saved.text).model))
    calls = Reply.objects.filter(project=project).only("created_at", "model", "is_of_traffic")
    if (call := calls.order_by("id").last()) and not call.is_of_traffic:  # A monitor's is no recent choice.
        used.append((call.created_at, call.model))
    usable = [model for _, model in sorted(used) if model.partition(":")[0] in providers]
    if usable:
        return usable[-1]
    example = parse_judge(STARTERS[Language.JUDGE])
    return example.model if providers[:1] in ([], [example.provider_name]) else f"{providers[0]}:"


def fields_of(language: Language, text: str) -> dict[str, Any]:
    if language is Language.PYTHON:
        return {"text": text, **setting_fields(read_settings(text) or DEFAULTS)}
    judge = parse_judge(text)
    low, high = judge.scale or (1, 5)
    return {
        "text": judge.prompt,
        **setting_fields(asdict(judge)),
        **{name: getattr(judge, name) for name in ("model", "description", "temperature", "max_tokens")},
        "scale_low": low,
        "scale_high": high,
        "labels": "\n".join(judge.labels or ()),
    }


def setting_fields(settings: dict[str, Any]) -> dict[str, Any]:
    passing = settings["passing"] if isinstance(settings["passing"], list | tuple) else ()
    low, high = (end if isinstance(end, int | float) and isfinite(end) else "" for end in (*passing, None, None)[:2])
    return {
        "returns": settings["returns"] or "",
        "direction": settings["direction"] or "none",
        "passing_low": low,
        "passing_high": high,
        "needs_ground_truth": bool(settings["needs_ground_truth"]),
    }


def posted_settings(posted: QueryDict) -> dict[str, Any]:
    passing = _number(posted, "passing_low"), _number(posted, "passing_high")
    return {
        "returns": posted.get("returns") or None,
        "direction": None if posted.get("direction") == "none" else posted.get("direction", "higher"),
        "passing": None if passing == (None, None) or posted.get("returns") == "label" else passing,
        "needs_ground_truth": "needs_ground_truth" in posted,
    }


def posted_text(language: Language, posted: QueryDict, saved_text: str = "") -> str:
    text = clean_text(posted.get("text", ""))
    if language is Language.PYTHON:
        return text
    judge = _posted_judge(text, posted)
    # A file that was uploaded keeps its comments and layout until something in it changes.
    return saved_text if saved_text and parse_judge(saved_text) == judge else judge_text(judge)


def _posted_judge(prompt: str, posted: QueryDict) -> Judge:
    values = posted_settings(posted)
    values |= {name: clean_text(posted.get(name, "")).strip() for name in ("model", "description")}
    values |= {name: _number(posted, name) for name in ("temperature", "max_tokens")}
    values |= {"prompt": prompt, "direction": values["direction"] or "none"}
    if values["passing"]:
        low, high = values["passing"]
        values["passing"] = -inf if low is None else low, inf if high is None else high
    if values["returns"] == "number":
        values["scale"] = _number(posted, "scale_low") or 0, _number(posted, "scale_high") or 0
    if values["returns"] == "label":
        values["labels"] = list(filter(None, map(str.strip, clean_text(posted.get("labels", "")).splitlines())))
    return judge_from({name: value for name, value in values.items() if value is not None})


def _number(posted: QueryDict, name: str) -> int | float | None:
    if not (text := posted.get(name, "").strip()):
        return None
    try:
        number = float(text)
        return int(number) if number == int(number) and "." not in text else number
    except (ValueError, OverflowError) as error:
        raise Refusal(f"{quoted(text)} is not a number.") from error
