"""Reading and rewriting an evaluator's settings in its code, which is parsed here and never run."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

DEFAULTS: dict[str, Any] = {"returns": None, "direction": "higher", "passing": None, "needs_ground_truth": False}

Function = ast.FunctionDef | ast.AsyncFunctionDef


def syntax_error(source: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<evaluator>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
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
            return {**DEFAULTS, **json.loads(json.dumps(given, allow_nan=False)), "function": function.name}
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
    if mark := _mark(function):
        name = ast.unparse(mark.func if isinstance(mark, ast.Call) else mark)
        last = mark.end_lineno or mark.lineno
        comment = lines[last - 1].encode()[mark.end_col_offset :].decode()
        lines[mark.lineno - 1 : last] = [(f"@{name}({arguments})" if arguments else f"@{name}") + comment]
    elif arguments:
        lines.insert(min(each.lineno for each in (function, *function.decorator_list)) - 1, f"@evaluator({arguments})")
    return "\n".join(lines)


def _only_evaluator(source: str) -> Function | None:
    if syntax_error(source):
        return None
    with warnings.catch_warnings(action="ignore"):
        functions = [node for node in ast.parse(source).body if isinstance(node, Function)]
    marked = list(filter(_mark, functions)) or functions[-1:]
    return marked[0] if len(marked) == 1 else None


def _mark(function: Function) -> ast.expr | None:
    for decorator in function.decorator_list:
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        if getattr(named, "id", None) == "evaluator" or getattr(named, "attr", None) == "evaluator":
            return decorator
    return None
