"""Code that is no function: it reads a row's fields as globals, and gives its score as `result` or by a last call."""

import ast

from hive_sdk.contract import ARGUMENTS

SCRIPT = "result"


def is_script(module: ast.Module) -> bool:
    """A function that is marked @evaluator comes first."""
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    if any(names_evaluator(each) for function in functions for each in function.decorator_list):
        return False
    return _sets_result(module) or closing_call(module) is not None


def settings_call(module: ast.Module) -> ast.Expr | None:
    """A script has nothing to decorate, so its settings are a statement: evaluator(passing=(1, 5))"""
    statements = (node for node in module.body if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    return next((node for node in statements if names_evaluator(node.value)), None)


def closing_call(module: ast.Module) -> ast.Expr | None:
    """As in `evaluate(event)`: the last statement, if it calls one of the code's own functions on the row."""
    own = {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
    match module.body[-1:]:
        case [ast.Expr(ast.Call(ast.Name(name), [ast.Name("event")])) as last] if name in own:
            return None if _sets_result(module) else last
    return None


def names_evaluator(node: ast.expr) -> bool:
    named = node.func if isinstance(node, ast.Call) else node
    return "evaluator" in (getattr(named, "id", None), getattr(named, "attr", None))


def _sets_result(node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return node.id == SCRIPT and isinstance(node.ctx, ast.Store)
    has_own_scope = isinstance(
        node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension
    )
    is_for_main = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    return not (has_own_scope or is_for_main) and any(map(_sets_result, ast.iter_child_nodes(node)))


def main_function[Function](functions: list[tuple[Function, list[str], list[str]]]) -> Function:
    """Of unmarked functions, each with its parameters and those that have no default: the one that is the evaluator.

    It is the last, unless the first is in HoneyHive's style and a helper follows it.
    """
    (first, parameters, _), (last, _, needed) = functions[0], functions[-1]
    return first if parameters in ([], ["event"]) and not ARGUMENTS.keys() >= set(needed) else last
