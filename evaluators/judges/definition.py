"""A judge, as its TOML file describes it."""

import re
import tomllib
from dataclasses import dataclass, fields
from math import isfinite
from typing import Any, Literal

import msgspec

from core.errors import Refusal
from core.text import DEEPEST_NESTING, choices_hint, quoted
from datasets.columns import depth_of
from evaluators.judges.tasks import BAD_MODEL, NamesModel
from evaluators.judges.template import names_in
from evaluators.traits import Traits

MOST_LABELS = 200
_TOO_DEEP = f"The judge's settings are nested more than {DEEPEST_NESTING} levels deep."
# tomllib takes time and memory by the square of a dotted key's parts. A key begins a line, a table or a member.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{DEEPEST_NESTING}}}", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Judge(NamesModel):
    description: str = ""
    model: str
    returns: Literal["boolean", "number", "label"]
    scale: tuple[int | float, int | float] | None = None
    labels: tuple[str, ...] | None = None
    direction: Literal["higher", "lower", "none"] = "higher"
    passing: tuple[int | float, int | float] | None = None  # An open end is inf or -inf.
    needs_ground_truth: bool = False
    temperature: float = 0.0
    max_tokens: int = 4096
    prompt: str

    def traits(self, name: str) -> Traits:
        low, high = (end if isfinite(end) else None for end in self.passing or (0, 0))
        return Traits(
            name=name,
            description=self.description,
            direction=None if self.direction == "none" or self.returns == "label" else self.direction,
            passing=(low, high) if self.passing else None,
            returns=self.returns,
            needs_ground_truth=self.needs_ground_truth,
        )


def parse_judge(text: str) -> Judge:
    if _DEEP_KEY.search(text):
        raise Refusal(_TOO_DEEP)
    try:
        values = tomllib.loads(text)
    except RecursionError as error:
        raise Refusal(_TOO_DEEP) from error
    except ValueError as error:  # Also for a number with thousands of digits.
        raise Refusal(f"This is not valid TOML: {error}.") from error
    if depth_of(values) > DEEPEST_NESTING:
        raise Refusal(_TOO_DEEP)
    return judge_from(values)


def judge_from(values: dict[str, Any]) -> Judge:
    keys = [each.name for each in fields(Judge)]
    for key in values.keys() - keys:
        raise Refusal(f"A judge has no setting {quoted(key)}. {choices_hint(key, keys)}")
    for key in {"model", "prompt", "returns"} - values.keys():
        raise Refusal(f"A judge needs the setting {quoted(key)}.")
    try:
        judge = msgspec.convert(values, Judge)
    except msgspec.ValidationError as error:
        reason, _, place = str(error).replace("`", "").partition(" - at $.")
        kinds = ' It is "boolean", "number" or "label".' if place == "returns" else ""
        raise Refusal(f"The judge's {place} is not right: {reason}.{kinds}") from error
    if problem := _problem(judge):
        raise Refusal(problem)
    return judge


def judge_text(judge: Judge) -> str:
    import tomlkit

    document = tomlkit.document()
    for each in fields(Judge):
        if (value := getattr(judge, each.name)) != each.default:
            document[each.name] = tomlkit.string(value, multiline=True) if each.name == "prompt" else value
    text = tomlkit.dumps(document)
    # TOML drops a line break that opens a long string, and its writers differ on whether they mind.
    return text if parse_judge(text) == judge else text.replace('prompt = """', 'prompt = """\n', 1)


def _problem(judge: Judge) -> str | None:
    labels = [label.strip().casefold() for label in judge.labels or ()]
    if not judge.names_a_model:
        return BAD_MODEL
    if not names_in(judge.prompt):
        return "The prompt shows the judge nothing of the row. Put {{ outputs }} in it."
    if judge.returns == "number" and not (
        judge.scale and all(map(isfinite, judge.scale)) and judge.scale[0] < judge.scale[1]
    ):
        return "A judge that returns a number needs a scale from low to high, such as [1, 5]."
    if judge.returns == "label" and not (2 <= len(set(labels)) == len(labels) <= MOST_LABELS and all(labels)):
        return f"A judge that returns a label needs 2 to {MOST_LABELS} different labels."
    if judge.passing and not judge.passing[0] <= judge.passing[1]:
        return "The passing range goes from low to high, such as [4, 5]."
    if not (0 <= judge.temperature <= 2 and 0 < judge.max_tokens <= 1_000_000):
        return "The temperature is from 0 to 2, and max_tokens from 1 to 1,000,000."
    return None
