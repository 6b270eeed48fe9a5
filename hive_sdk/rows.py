"""Rows as programs have them, as datapoints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from hive_sdk.contract import Datapoint, EvaluatorError
from hive_sdk.encoding import plain_scalar

_PARTS = {"inputs": "inputs", "ground_truth": "ground_truth", "ground_truths": "ground_truth", "metadata": "metadata"}
_USUAL_NAMES = {
    "id": ("id",),
    "output": ("output", "outputs"),
    "expected": ("expected", "ground_truth", "ground_truths"),
    "input": (),
}


class Columns(TypedDict, total=False):
    """The roles of a table's columns. The rest are metadata, or inputs if none is named."""

    input: str | Sequence[str]
    output: str
    expected: str | Sequence[str]
    id: str


@dataclass(slots=True)
class Row(Datapoint):
    id: str | None = None


def by_column(value: Any, name: str) -> dict[str, Any]:
    """A bare value is one column, of this name."""
    if type(value) is dict:
        return value
    return dict(value) if isinstance(value, Mapping) else {} if value is None else {name: value}


def as_rows(dataset: Any, columns: Columns | None = None) -> list[Row]:
    """From dicts or a DataFrame. Each is shaped as a datapoint, or else is a table's row."""
    rows, roles = [], _roles(columns or {})
    for place, record in enumerate(_records(dataset), 1):
        if not isinstance(record, Mapping):
            raise EvaluatorError(f"Row {place} is a {type(record).__name__}, and must be a dict.")
        is_shaped = not roles and ("inputs" in record or isinstance(record.get("outputs"), Mapping))
        rows.append(_shaped(record) if is_shaped else _of_table(record, roles, place))
    return rows


def _records(dataset: Any) -> Iterable[Any]:
    if hasattr(dataset, "to_dicts"):  # Polars.
        return list(dataset.to_dicts())
    if hasattr(dataset, "iloc"):
        if not dataset.columns.is_unique:
            raise EvaluatorError("The DataFrame has several columns of one name. Give each a name of its own.")
        return list(dataset.to_dict("records"))
    if isinstance(dataset, Mapping | str | bytes) or not isinstance(dataset, Iterable):
        raise EvaluatorError(f"A dataset is a list of dicts or a DataFrame, not a {type(dataset).__name__}.")
    return dataset


def _roles(columns: Mapping[str, Any]) -> dict[str, list[str]]:
    for role in columns.keys() - _USUAL_NAMES.keys():
        raise EvaluatorError(f"`columns` has no role {role!r}. Choose from: {', '.join(_USUAL_NAMES)}.")
    roles = {role: [names] if isinstance(names, str) else list(names) for role, names in columns.items()}
    if len(roles.get("output", ())) > 1 or len(roles.get("id", ())) > 1:
        raise EvaluatorError("A run has one output column and one id. Call `evaluate` once for each output.")
    return roles


def _shaped(record: Mapping[Any, Any]) -> Row:
    parts: dict[str, dict[str, Any]] = {"inputs": {}, "ground_truth": {}, "metadata": {}}
    for key, value in record.items():
        if part := _PARTS.get(key):
            parts[part].update((str(name), _cell(each)) for name, each in by_column(_cell(value), part).items())
        elif key == "expected":
            parts["ground_truth"][key] = _cell(value)
        elif key not in ("id", "outputs"):
            parts["metadata"][str(key)] = _cell(value)
    outputs, its_id = _cell(record.get("outputs")), _id(record.get("id"))
    return Row(parts["inputs"], outputs, parts["ground_truth"], parts["metadata"], its_id)


def _of_table(record: Mapping[Any, Any], roles: dict[str, list[str]], place: int) -> Row:
    cells = {str(name): _cell(value) for name, value in record.items()}
    named = {name for names in roles.values() for name in names}
    if place == 1 and (lacking := sorted(named - cells.keys())):
        raise EvaluatorError(f"The rows have no column {lacking[0]!r}. Choose from: {', '.join(cells)}.")
    found = {
        role: {name: cells.get(name) for name in roles[role]}
        if role in roles
        else {name: cell for name, cell in cells.items() if usual and name.lower() in usual and name not in named}
        for role, usual in _USUAL_NAMES.items()
    }
    taken = {name for some in found.values() for name in some}
    rest = {name: cell for name, cell in cells.items() if name not in taken}
    metadata = dict(rest.pop("metadata")) if isinstance(rest.get("metadata"), Mapping) else {}
    inputs, metadata = (found["input"], rest | metadata) if "input" in roles else (rest, metadata)
    output, its_id = (next(iter(found[role].values()), None) for role in ("output", "id"))
    truths: dict[str, Any] = {}
    for name, cell in found["expected"].items():
        truths |= by_column(cell, name) if name in _PARTS else {name: cell}
    return Row(inputs, output, truths, metadata, _id(its_id))


def _cell(value: Any) -> Any:
    """pandas and NumPy have many ways to say that a cell is empty."""
    if type(value) is str:
        return value
    value = plain_scalar(value)
    is_empty = value != value if isinstance(value, float) else type(value).__name__ in ("NAType", "NaTType")
    return None if is_empty else value


def _id(value: Any) -> str | None:
    cell = _cell(value)
    return None if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
