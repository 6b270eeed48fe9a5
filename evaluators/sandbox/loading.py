"""Finding the evaluators in an analyst's code. It runs that code, so only a child calls it."""

import ast
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from evaluators.scripts import SCRIPT, closing_call, is_script, main_function, settings_call
from hive_sdk import Datapoint, Evaluator, EvaluatorError, evaluator
from hive_sdk.contract import RowFunction

FILE_NAME = "<evaluator>"
MODULE_NAME = "user_evaluator"


def load(source: str) -> dict[str, Evaluator]:
    """The functions marked @evaluator; or else the script; or else the last function."""
    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    vars(module)["evaluator"] = evaluator
    if is_script(tree := ast.parse(source, FILE_NAME)):
        return {SCRIPT: _script(tree, vars(module))}
    exec(compile(tree, FILE_NAME, "exec", dont_inherit=True), vars(module))

    def own(function: Any) -> bool:
        return inspect.isfunction(inspect.unwrap(function)) and function.__module__ == MODULE_NAME

    values = list(vars(module).values())
    if marked := [each for each in values if isinstance(each, Evaluator) and own(each.function)]:
        return {each.name: each for each in marked}
    functions = [each for each in values if callable(each) and own(each) and each.__name__ != "<lambda>"]
    if not functions:
        raise EvaluatorError(
            "There is no function here. Write one, such as: def short(outputs): return len(outputs) < 200"
        )
    functions.sort(key=lambda function: inspect.unwrap(function).__code__.co_firstlineno)
    main = main_function([(each, *_parameters(each)) for each in functions])
    return {main.__name__: evaluator(main)}


def _parameters(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    named = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    return [each.name for each in named], [each.name for each in named if each.default is each.empty]


def bound(found: Evaluator) -> RowFunction:
    """One that takes no argument finds the row's fields among its globals, but for names that the code defines.

    So bind them all before the first row, which adds to those names.
    """
    call, names = found.bind(), vars(sys.modules[MODULE_NAME])
    if inspect.signature(found.function).parameters:
        return call
    defined = set(names)

    def with_globals(row: Datapoint) -> Any:
        event = row.honeyhive_event
        names.update({name: value for name, value in {**event, "event": event}.items() if name not in defined})
        return call(row)

    return with_globals


def _script(tree: ast.Module, names: dict[str, Any]) -> Evaluator:
    mark = evaluator
    if settings := settings_call(tree):
        tree.body.remove(settings)
        mark = eval(compile(ast.Expression(settings.value), FILE_NAME, "eval"), names)
    if last := closing_call(tree):
        tree.body[-1] = ast.copy_location(ast.Assign([ast.Name(SCRIPT, ast.Store())], last.value), last)
    code = compile(ast.fix_missing_locations(tree), FILE_NAME, "exec", dont_inherit=True)

    def result() -> Any:
        exec(code, scope := dict(names))
        return scope.get(SCRIPT)

    result.__doc__ = ast.get_docstring(tree)
    return mark(result)
