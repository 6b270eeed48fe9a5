"""Calling an evaluator on rows, and what its return values mean."""

import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from math import inf, isfinite
from typing import Any

from hive_sdk.contract import Datapoint, EvaluatorError, RowFunction
from hive_sdk.encoding import plain_scalar

# Metric keys: OWN is the evaluator's own metric, ".x" stands beside it as NAME.x, and "x" stands alone.
OWN = ""
_OF_THE_SCORE = ("score", "explanation")


class Kind(StrEnum):
    BOOLEAN = "boolean"
    NUMBER = "number"
    LABEL = "label"


KINDS: dict[type, Kind] = {bool: Kind.BOOLEAN, float: Kind.NUMBER, str: Kind.LABEL}
_IN_WORDS = {"boolean": "a yes or no", "number": "a number", "label": "a label"}


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a row has no score. `whole` marks a failure of the call itself, which all its metrics share."""

    reason: str
    whole: bool = False


Value = bool | float | str | Failure | None  # None is skipped.
Outcome = tuple[int, Value, str | None]  # The row's number, its value and an explanation.


def score_rows(call: RowFunction, rows: Iterable[tuple[int, Datapoint]]) -> dict[str, list[Outcome]]:
    """Outcomes by metric key. Every row appears under at least one key, and no row stops another."""
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    own = outcomes[OWN]
    for number, row in rows:
        try:
            returned = call(row)
            if type(returned) is bool or (type(returned) is float and isfinite(returned)):
                own.append((number, returned, None))
            else:
                for key, (value, explanation) in interpret(returned).items():
                    outcomes[key].append((number, value, explanation))
        except Exception as error:
            own.append((number, Failure(describe_error(error), whole=True), None))
    return outcomes


def first_kind(outcomes: Iterable[Outcome]) -> Kind | None:
    return next((KINDS[type(value)] for _, value, _ in outcomes if type(value) in KINDS), None)


def of_kind(value: Value, kind: str | None) -> Value:
    """The value, or a failure if it is a score of another kind than its metric's."""
    if kind and KINDS.get(type(value), kind) != kind:
        return Failure(f"This score is {_IN_WORDS[KINDS[type(value)]]}, where the metric is {_IN_WORDS[kind]}.")
    return value


def metric_names(metrics: Iterable[tuple[str, str]]) -> list[str]:
    """A distinct name for each (evaluator name, metric key) of one run."""
    pairs = list(metrics)
    wanted = [name + key if key == OWN or key.startswith(".") else key for name, key in pairs]
    return [
        f"{name}.{key}" if key == short and wanted.count(short) > 1 else short
        for (name, key), short in zip(pairs, wanted, strict=True)
    ]


def interpret(returned: Any) -> dict[str, tuple[Value, str | None]]:
    """A value and an explanation for each metric key. There is at least one."""
    if not isinstance(returned, Mapping):
        return {OWN: (_value(returned), None)}
    if "score" not in returned:
        return {_key(key): (_value(value), None) for key, value in returned.items()} or {OWN: (None, None)}
    explanation = returned.get("explanation")
    beside = {f".{_key(key)}": (_value(each), None) for key, each in returned.items() if key not in _OF_THE_SCORE}
    return {OWN: (_value(returned["score"]), None if explanation is None else str(explanation)), **beside}


def as_json(returned: Any) -> Any:
    """What an evaluator returned, in a form that means the same after JSON, where NaN would become a skip."""
    if type(returned) is bool or (type(returned) is float and isfinite(returned)):
        return returned
    if not isinstance(returned, Mapping):
        value = _value(returned)
        return {"score": {"error": value.reason}} if isinstance(value, Failure) else value
    values = {str(key): _value(each) for key, each in returned.items()}
    if "score" in returned and returned.get("explanation") is not None:
        values["explanation"] = str(returned["explanation"])
    return {key: {"error": each.reason} if isinstance(each, Failure) else each for key, each in values.items()}


def from_json(sent: Any) -> Any:
    if type(sent) is not dict:
        return sent
    return {
        key: Failure(str(each["error"])) if type(each) is dict and each.keys() == {"error"} else each
        for key, each in sent.items()
    }


def _key(key: object) -> str:
    """Without the characters that PostgreSQL refuses."""
    text = str(key)
    return text if text.isprintable() else "".join(each if each.isprintable() else "\ufffd" for each in text)


def _value(returned: Any) -> Value:
    returned = plain_scalar(returned)
    if returned is None or isinstance(returned, bool | Failure):
        return returned
    if isinstance(returned, str):
        return str.__str__(returned)
    if isinstance(returned, int | float | numbers.Real | Decimal):
        number = inf if isinstance(returned, int) and returned.bit_length() > 1023 else float(returned)
        return number if isfinite(number) else Failure(f"The score is {number}, not a finite number.")
    return Failure(f"A score is a bool, a number, a string or None, not {type(returned).__name__}.")


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, EvaluatorError) else f"{type(error).__name__}: {error}"
