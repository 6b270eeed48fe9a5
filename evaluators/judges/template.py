"""Filling a prompt's {{ names }} from a row.

It is one pass of plain substitution, so data is never escaped and never read as a template. Template engines
would not take a column named `user note`, and would put a dict's method in place of a column named `items`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from core.errors import Refusal
from core.text import choices_hint, quoted
from datasets.columns import by_place, cell_text, opened
from hive_sdk import Datapoint, EvaluatorError
from hive_sdk.events import OUTPUT_FIELDS

MOST_NAMES = 2000  # Repeats count, as each is another copy of its value.
LONGEST_PATH = 1000  # Looking one up takes time by the square of its length.
LONGEST_FILLED = 8_000_000  # Characters, which is about two million tokens.
WHOLE_INPUTS = "{{ inputs }} takes every input, whatever its name, so it fits both files and traffic."

# The inner braces count, so that `{"said": {{{ outputs }}}}` and other JSON in a prompt stay as they are.
_PLACEHOLDER = re.compile(r"\{\{([^{}\n]+)\}\}")
_INDEX = re.compile(r"""\[\s*(?:(-?\d+)|"([^"]*)"|'([^']*)')\s*\]""")
_MISSING = object()


def names_in(template: str) -> list[str]:
    return list(_uses(template))


def _uses(template: str) -> Counter[str]:
    """How often each name stands in it."""
    names = [name.strip() for name in _PLACEHOLDER.findall(template)]
    if len(names) > MOST_NAMES:
        raise Refusal(f"A prompt can have at most {MOST_NAMES:,} names in double braces, counting repeats.")
    if max(map(len, names), default=0) > LONGEST_PATH:
        raise Refusal(f"A name in double braces can have at most {LONGEST_PATH:,} characters.")
    return Counter(names)


def render(template: str, row: Datapoint, output_name: str) -> tuple[str, str]:
    """The prompt, and the data that went into it."""
    texts, length = {}, len(_PLACEHOLDER.sub("", template))
    for name, count in _uses(template).items():
        value = look_up(name, row, output_name)
        if value is None or value is _MISSING:
            raise EvaluatorError(f"This row has no value for {{{{ {name} }}}}.")
        texts[name] = cell_text(value, indent=2)
        if (length := length + count * len(texts[name])) > LONGEST_FILLED:
            raise EvaluatorError(f"With this row, the prompt passes the limit of {LONGEST_FILLED:,} characters.")
    return _PLACEHOLDER.sub(lambda match: texts[match[1].strip()], template), "\n".join(texts.values())


def unknown_name(template: str, rows: Iterable[Datapoint], output_name: str, unoffered: str = "") -> str | None:
    """A message about the first name that none of these rows has."""
    rows = list(rows)
    if (name := first_missing(template, rows, output_name)) is None:
        return None
    known = dict.fromkeys(each for row in rows for each in known_names(row, output_name) if each != unoffered)
    way_out = f" {WHOLE_INPUTS}" if name.startswith("inputs.") and "inputs" in known and not unoffered else ""
    return f"The prompt names {quoted(name)}, which the data does not have.{way_out} {choices_hint(name, known)}"


def first_missing(template: str, rows: list[Datapoint], output_name: str) -> str | None:
    missing = (name for name in names_in(template) if all(look_up(name, row, output_name) is _MISSING for row in rows))
    return next(missing, None)


def metadata_named(template: str, row: Datapoint, output_name: str) -> dict[str, str]:
    """The texts that only the row's metadata gives it, by name."""
    bare = replace(row, metadata={})
    values = {
        name: look_up(name, row, output_name)
        for name in names_in(template)
        if look_up(name, bare, output_name) is _MISSING
    }
    return {
        name: cell_text(value, indent=2)
        for name, value in values.items()
        if value is not None and value is not _MISSING
    }


def without_names_under(template: str, *parts: str) -> str:
    inside = tuple(part + mark for part in parts for mark in ".[")
    return _PLACEHOLDER.sub(lambda match: "" if match[1].strip().startswith(inside) else match[0], template)


def known_names(row: Datapoint, output_name: str) -> list[str]:
    parts = {"inputs": row.inputs, "ground_truth": row.ground_truth, "metadata": row.metadata}
    columns = [f"{part}.{name}" for part, values in parts.items() for name in values]
    return ["outputs", *filter(None, [output_name]), *(part for part in parts if parts[part]), *columns]


def look_up(name: str, row: Datapoint, output_name: str) -> Any:
    """A part of the row or a path into it; else a column, by its bare name."""
    path = _INDEX.sub(lambda match: "." + "".join(filter(None, match.groups())), name)
    output = {output_name: row.outputs} if output_name else {}
    parts = {name: value for name, value in row.parts.items() if value != {}}
    parts |= {"event": row.parts, "ground_truths": parts.get("ground_truth", _MISSING)}
    for spelling in dict.fromkeys((name, path)):
        for scope in (parts, {"outputs": output}, row.inputs, output, row.ground_truth, row.metadata):
            if (value := _follow(scope, spelling)) is not _MISSING:
                return value
    return _in_event(path, row)


def _in_event(path: str, row: Datapoint) -> Any:
    """HoneyHive's names, such as `outputs.content` and `feedback.ground_truth`."""
    if isinstance(row.outputs, str) and path in (f"outputs.{field}" for field in OUTPUT_FIELDS):
        return row.outputs
    event = {name: value for name, value in row.honeyhive_event.items() if value not in (None, {})}
    return _follow(event, path.removeprefix("event."))


def _follow(value: Any, path: str) -> Any:
    """The longest key that fits wins, so an exact name comes before a nested path."""
    value = opened(value)
    if isinstance(value, list):
        value = by_place(value)
    if not isinstance(value, Mapping):
        return _MISSING
    if path in value:
        return value[path]
    head = path
    while head := head.rpartition(".")[0]:
        if head in value and (found := _follow(value[head], path[len(head) + 1 :])) is not _MISSING:
            return found
    return _MISSING
