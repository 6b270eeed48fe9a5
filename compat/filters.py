"""HoneyHive's filters, as conditions in Hive's grammar."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from analysis.filters import BLANK, Condition, Contains, OneOf, Range
from core.errors import Refusal
from core.text import quoted
from datasets.columns import cell_text
from hive_sdk.events import EVENT_TYPES, OUTPUT_FIELDS
from traces.spans import OUTPUT

FIELDS = {
    "event_type": "kind",
    "event_name": "name",
    "duration": "duration_ms",
    "start_time": "time",
    "config.model": "model",
    "config.provider": "provider",
    **{f"outputs.{field}": OUTPUT for field in OUTPUT_FIELDS},
}


class Filter(msgspec.Struct):
    field: str
    operator: str
    value: Any = None
    type: str | None = None


def condition_of(given: Filter) -> Condition:
    key = FIELDS.get(given.field) or given.field.removeprefix("metadata.").removeprefix("inputs.")
    value = moment_text(given.value) if key == "time" and given.value is not None else cell_text(given.value)
    is_text = key == OUTPUT or given.field.startswith("inputs.")
    match given.operator:
        case "is" | "is not" if key == "kind":
            kinds = tuple(kind for kind, event_type in EVENT_TYPES.items() if value in (event_type, "tool")) or (value,)
            return OneOf(key, kinds, negated=(value == "tool") != (given.operator == "is not"))
        case "is" | "is not" if not is_text:
            return OneOf(key, (value,), negated=given.operator == "is not")
        case "exists" | "not exists" if is_text:
            return OneOf(f"{key}.length", ("0",), negated=given.operator == "exists")
        case "exists" | "not exists":
            return OneOf(key, (BLANK,), negated=given.operator == "exists")
        case "contains":
            return Contains(key, value)
        case "greater than" | "after" if not is_text:
            return Range(key, low=value, low_open=True)
        case "less than" | "before" if not is_text:
            return Range(key, high=value)
    raise Refusal(f"Hive has no filter {quoted(given.operator)} for {quoted(given.field)}.")


def moment_of(value: Any) -> datetime:
    """From ISO 8601, or from Unix milliseconds."""
    try:
        if isinstance(value, int | float) or str(value).isdecimal():
            return datetime.fromtimestamp(float(value) / 1000, UTC)
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError, OSError) as error:
        raise Refusal(
            f"{quoted(cell_text(value))} is no date in ISO 8601, and no Unix time in milliseconds."
        ) from error


def moment_text(value: Any) -> str:
    return moment_of(value).replace(tzinfo=None).isoformat(" ", "milliseconds")
