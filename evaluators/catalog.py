"""From the name that a user gives to an evaluator that is ready for one dataset."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from django.db.models import F, QuerySet

from core.errors import Refusal, refusing_file_errors
from core.text import choices_hint, listed, quoted, storable
from datasets.columns import Column, ColumnRole, names_with_role, same_name
from evaluators.choices import Choice
from evaluators.files import language_of, read_file
from evaluators.judges.definition import parse_judge
from evaluators.judges.providers import find_provider
from evaluators.models import EvaluatorVersion, Language
from hive_sdk import EvaluatorError
from hive_sdk.built_in import BUILT_INS, BuiltIn
from projects.models import Project

SAVED = "saved:"


def latest_versions(project: Project | None) -> QuerySet[EvaluatorVersion]:
    versions = EvaluatorVersion.objects.filter(evaluator__project=project, number=F("evaluator__latest"))
    return versions.select_related("evaluator__project").order_by("evaluator__name")


def named_choice(project: Project | None, typed: str) -> Choice:
    """A built-in's `KEY` or `KEY:COLUMN`, or a saved evaluator's `NAME`; `saved:NAME` if a built-in has that key."""
    key, _, column = typed.partition(":")
    if built_in := BUILT_INS.get(key.strip().lower().replace("-", "_")):
        return Choice(built_in.name, column=column or None)
    name = storable(typed.removeprefix(SAVED))
    if version := latest_versions(project).filter(evaluator__name=name).first():
        return Choice.saved(version)
    saved = latest_versions(project).values_list("evaluator__name", flat=True)
    names = [*BUILT_INS, *(SAVED + each if each in BUILT_INS else each for each in saved)]
    raise Refusal(f"There is no evaluator named {quoted(name)}. {choices_hint(name, names)}")


def typed_choice(project: Project | None, typed: str) -> Choice:
    """For commands, which may also name a file."""
    if not language_of(typed) or typed.partition(":")[0] in (*BUILT_INS, SAVED[:-1]):
        return named_choice(project, typed)
    with refusing_file_errors(f"read the evaluator {typed}"), Path(typed).open("rb") as file:
        return read_file(Path(typed).name, file)


def load(name: str, column: str | None, model: str | None) -> BuiltIn:
    """A built-in with its options, and with its model ready."""
    built_in = BUILT_INS[name]
    built_in = replace(built_in, column=column, model=built_in.model and (model or built_in.model))
    try:
        built_in.prepare()
    except EvaluatorError as error:
        raise Refusal(str(error)) from error
    return built_in


def pin(choices: Iterable[Choice], columns: list[Column] | None) -> list[Choice]:
    """The choices with their columns settled, or a refusal before any row is scored.

    For traffic there are no `columns`: each row has its own, and a built-in looks among those.
    """
    pinned = list(dict.fromkeys(_pin(choice, columns) for choice in choices))
    keys = [choice.name for choice in pinned if choice.language is None]
    if repeated := {key for key in keys if keys.count(key) > 1}:
        raise Refusal(f"A run takes {listed(sorted(repeated))} once, with one column.")
    return pinned


def candidate_columns(against: str | None, columns: list[Column]) -> list[str]:
    """Where a built-in's second text could come from."""
    inputs = names_with_role(columns, ColumnRole.INPUT)
    if against == "expected":
        return [name for name in inputs if name == "expected"] + names_with_role(columns, ColumnRole.GROUND_TRUTH)
    return inputs if against else []


def compared_with(choice: Choice) -> str | None:
    if choice.language is None:
        return BUILT_INS[choice.name].against
    return "expected" if any(traits.needs_ground_truth for traits in choice.traits) else None


def missing_role(choice: Choice, columns: list[Column]) -> ColumnRole | None:
    """The role that no column has, and without which it can score nothing."""
    if not names_with_role(columns, ColumnRole.OUTPUT):
        return ColumnRole.OUTPUT
    if (against := compared_with(choice)) and not candidate_columns(against, columns):
        return ColumnRole.GROUND_TRUTH if against == "expected" else ColumnRole.INPUT
    return None


def _pin(choice: Choice, columns: list[Column] | None) -> Choice:
    role = None if columns is None else missing_role(choice, columns)
    if role and (role is ColumnRole.OUTPUT or choice.column is None):
        option = "--expected" if role is ColumnRole.GROUND_TRUTH else f"--{role.value}"
        raise Refusal(
            f"{choice.name} needs {role.label.lower()}, and no column has that role. "
            f"Give one the role (in a command, {option} COLUMN), or leave {choice.name} out."
        )
    if choice.language is Language.JUDGE:
        find_provider(parse_judge(choice.text).provider_name)
    if choice.language:
        return choice
    built_in = BUILT_INS[choice.name]
    if built_in.missing_extra:
        raise Refusal(f"{choice.name}: {built_in.missing_extra}")
    model = built_in.model and (choice.model or built_in.model)
    column = choice.column if columns is None else _column_for(built_in, choice.column, columns)
    return replace(choice, column=column, model=model)


def _column_for(built_in: BuiltIn, typed: str | None, columns: list[Column]) -> str | None:
    inputs, truths = (names_with_role(columns, role) for role in (ColumnRole.INPUT, ColumnRole.GROUND_TRUTH))
    if typed is None:
        try:
            return built_in.against and built_in.find_column(inputs, truths)
        except EvaluatorError as error:
            raise Refusal(f"{error} In a command or in code, write {built_in.name}:COLUMN.") from error
    if built_in.against is None:
        raise Refusal(f"{built_in.name} reads only the output, so it takes no column.")
    if column := same_name(typed, inputs + truths):
        return column
    hint = choices_hint(typed, inputs + truths)
    raise Refusal(f"{built_in.name} cannot read {quoted(typed)}, which is no input or ground truth. {hint}")
