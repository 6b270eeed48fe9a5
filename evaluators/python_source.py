"""Reading and rewriting an evaluator's settings in its code, which is parsed here and never run."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from evaluators.scripts import SCRIPT, is_script, main_function, names_evaluator, settings_call

DEFAULTS: dict[str, Any] = {"returns": None, "direction": "higher", "passing": None, "needs_ground_truth": False}

Function = ast.FunctionDef | ast.AsyncFunctionDef
Found = Function | ast.Module  # A script is a whole module.


def syntax_error(source: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<evaluator>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except ValueError, RecursionError, MemoryError:
        return SyntaxError("This is nested too deeply to be read")
    return None


def read_settings(source: str) -> dict[str, Any] | None:
    """None unless there is one evaluator whose settings are plain values."""
    function = _only_evaluator(source)
    if function is None:
        return None
    mark = _mark(function)
    with suppress(ValueError, TypeError):
        given = (
            {each.arg or "": ast.literal_eval(each.value) for each in mark.keywords}
            if isinstance(mark, ast.Call)
            else {}
        )
        if given.keys() <= DEFAULTS.keys():
            return {
                **DEFAULTS,
                **json.loads(json.dumps(given, allow_nan=False)),
                "function": getattr(function, "name", SCRIPT),
            }
    return None


def with_settings(source: str, settings: dict[str, Any]) -> str:
    """The code with these settings in its @evaluator line, and nothing else changed."""
    function = _only_evaluator(source)
    if function is None:
        return source
    given = {name: value for name, value in settings.items() if value != DEFAULTS[name]}
    arguments = ", ".join(
        f"{name}={json.dumps(value) if isinstance(value, str) else value}" for name, value in given.items()
    )
    lines = source.split("\n")
    if isinstance(function, ast.Module):
        statement, has_docstring = settings_call(function), ast.get_docstring(function) is not None
        start = statement.lineno - 1 if statement else (function.body[0].end_lineno or 0) * has_docstring
        lines[start : statement.end_lineno if statement else start] = [f"evaluator({arguments})"] * bool(arguments)
    elif mark := _mark(function):
        name = ast.unparse(mark.func if isinstance(mark, ast.Call) else mark)
        last = mark.end_lineno or mark.lineno
        comment = lines[last - 1].encode()[mark.end_col_offset :].decode()
        lines[mark.lineno - 1 : last] = [(f"@{name}({arguments})" if arguments else f"@{name}") + comment]
    elif arguments:
        lines.insert(min(each.lineno for each in (function, *function.decorator_list)) - 1, f"@evaluator({arguments})")
    return "\n".join(lines)


def _only_evaluator(source: str) -> Found | None:
    if syntax_error(source):
        return None
    with warnings.catch_warnings(action="ignore"):
        if is_script(module := ast.parse(source)):
            return module
    functions = [node for node in module.body if isinstance(node, Function)]
    if marked := list(filter(_mark, functions)):
        return marked[0] if len(marked) == 1 else None
    return main_function([(each, *_parameters(each)) for each in functions]) if functions else None


def _parameters(function: Function) -> tuple[list[str], list[str]]:
    given = function.args
    positional = [each.arg for each in (*given.posonlyargs, *given.args)]
    needed = [each.arg for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default is None]
    return positional + [each.arg for each in given.kwonlyargs], positional[
        : len(positional) - len(given.defaults)
    ] + needed


def _mark(function: Found) -> ast.expr | None:
    if isinstance(function, ast.Module):
        return statement.value if (statement := settings_call(function)) else None
    return next(filter(names_evaluator, function.decorator_list), None)
