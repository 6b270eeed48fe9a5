"""From the name that a user gives to an evaluator that is ready for one dataset."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.errors import Refusal
from core.text import choices_hint, listed, quoted
from datasets.columns import Column, ColumnRole, names_with_role, same_name
from hive_sdk import EvaluatorError
from hive_sdk.built_in import BUILT_INS, BuiltIn


@dataclass(frozen=True)
class Choice:
    key: str
    column: str | None = None  # The one that holds the text to compare with.


def parse_choice(typed: str) -> Choice:
    """`KEY` or `KEY:COLUMN`."""
    key, _, column = typed.partition(":")
    return Choice(_built_in(key).name, column or None)


def load(choice: Choice) -> BuiltIn:
    return replace(_built_in(choice.key), column=choice.column)


def pin(choices: Iterable[Choice], columns: list[Column]) -> list[Choice]:
    """The choices with their columns settled, or a refusal before any row is scored."""
    pinned = list(dict.fromkeys(_pin(choice, columns) for choice in choices))
    keys = [choice.key for choice in pinned]
    if repeated := {key for key in keys if keys.count(key) > 1}:
        raise Refusal(f"A run takes {listed(sorted(repeated))} once, with one column.")
    return pinned


def candidate_columns(built_in: BuiltIn, columns: list[Column]) -> list[str]:
    """Where its second text could come from."""
    if built_in.against is None:
        return []
    inputs = names_with_role(columns, ColumnRole.INPUT)
    if built_in.against == "article":
        return inputs
    return [name for name in inputs if name == "expected"] + names_with_role(columns, ColumnRole.GROUND_TRUTH)


def missing_role(built_in: BuiltIn, columns: list[Column]) -> ColumnRole | None:
    """The role that no column has, and without which it can score nothing."""
    if not names_with_role(columns, ColumnRole.OUTPUT):
        return ColumnRole.OUTPUT
    if built_in.against and not candidate_columns(built_in, columns):
        return ColumnRole.GROUND_TRUTH if built_in.needs_ground_truth else ColumnRole.INPUT
    return None


def _pin(choice: Choice, columns: list[Column]) -> Choice:
    built_in = _built_in(choice.key)
    inputs, truths = (names_with_role(columns, role) for role in (ColumnRole.INPUT, ColumnRole.GROUND_TRUTH))
    if choice.column is not None:
        if built_in.against is None:
            raise Refusal(f"{built_in.name} reads only the output, so it takes no column.")
        if column := same_name(choice.column, inputs + truths):
            return Choice(built_in.name, column)
        hint = choices_hint(choice.column, inputs + truths)
        raise Refusal(f"{built_in.name} cannot read {quoted(choice.column)}, which is no input or ground truth. {hint}")
    if role := missing_role(built_in, columns):
        option = "--expected" if role is ColumnRole.GROUND_TRUTH else f"--{role.value}"
        raise Refusal(
            f"{built_in.name} needs {role.label.lower()}, and no column has that role. "
            f"Give one the role (in a command, {option} COLUMN), or leave {built_in.name} out."
        )
    try:
        return Choice(built_in.name, built_in.against and built_in.find_column(inputs, truths))
    except EvaluatorError as error:
        raise Refusal(f"{error} In a command, write -e {built_in.name}:COLUMN.") from error


def _built_in(key: str) -> BuiltIn:
    if built_in := BUILT_INS.get(key.strip().lower().replace("-", "_")):
        return built_in
    raise Refusal(f"There is no evaluator named {quoted(key)}. {choices_hint(key, BUILT_INS)}")
