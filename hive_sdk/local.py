"""Calling a program's own function and evaluators, sync or async."""

import inspect
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from hive_sdk.built_in import BUILT_INS
from hive_sdk.classes import BUILT_IN_CLASSES, BaseEvaluator
from hive_sdk.contract import ARGUMENTS, Datapoint, Evaluator, EvaluatorError, RowFunction, evaluator

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

AnyEvaluator = str | Evaluator | BaseEvaluator | Callable[..., Any]
_FOR_A_FUNCTION = ("ground_truth", "ground_truths", "metadata")
_starting = threading.Lock()


def as_evaluators(given: Iterable[AnyEvaluator]) -> list[Evaluator]:
    chosen = list(map(_as_evaluator, given))
    if repeated := [name for name, count in Counter(each.name for each in chosen).items() if count > 1]:
        raise EvaluatorError(f"Several evaluators are named {repeated[0]}. Give each a name of its own.")
    return chosen


def bind_function(function: Callable[..., Any]) -> RowFunction:
    """It gets the inputs first, and then the ground truth if it asks for it. Both are copies, which it may change."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.kind is not each.VAR_KEYWORD]
    name = getattr(function, "__name__", "The function")
    if not parameters or parameters[0].kind is inspect.Parameter.KEYWORD_ONLY:
        raise EvaluatorError(f"{name} must take (inputs) or (inputs, ground_truths).")
    positional, named = [ARGUMENTS["inputs"]], {}
    for place, each in enumerate(parameters[1:], 1):
        is_required = each.default is each.empty and each.kind is not each.VAR_POSITIONAL
        if each.name in _FOR_A_FUNCTION and each.kind is not each.POSITIONAL_ONLY:
            named[each.name] = ARGUMENTS[each.name]
        elif is_required and place == 1 and each.kind is not each.KEYWORD_ONLY:
            positional.append(ARGUMENTS["ground_truth"])
        elif is_required:
            raise EvaluatorError(
                f"{name} takes an argument named “{each.name}”, which Hive cannot fill. "
                "It must take (inputs) or (inputs, ground_truths)."
            )
    return lambda row: function(
        *[_copied(get(row)) for get in positional], **{key: _copied(get(row)) for key, get in named.items()}
    )


def settled(returned: Any) -> Any:
    """Awaited, if it has to be."""
    if type(returned) in (str, bool, float, dict) or not inspect.isawaitable(returned):
        return returned
    from asyncio import run_coroutine_threadsafe

    with _starting:
        loop = _loop()
    value, error = run_coroutine_threadsafe(_outcome(returned), loop).result()
    if isinstance(error, RuntimeError) and "a different" in str(error) and "loop" in str(error):
        raise EvaluatorError(
            f"{error}. Hive runs async code on a loop of its own: pass it objects that no other has used."
        )
    if error:
        raise error
    return value


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:  # SystemExit would end the loop, and every other row's call with it.
        return None, error


@cache
def _loop() -> AbstractEventLoop:
    """One for the life of the process, since an async client stays bound to the loop that first used it.

    It has a thread of its own, so the caller may be inside a running loop, as in Jupyter.
    """
    from asyncio import new_event_loop

    loop = new_event_loop()
    threading.Thread(target=loop.run_forever, name="hive-async", daemon=True).start()
    return loop


def own_copy(row: Datapoint) -> Datapoint:
    """For an evaluator, which must not change what the next one sees."""
    return Datapoint(_copied(row.inputs), _copied(row.outputs), _copied(row.ground_truth), _copied(row.metadata))


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {key: each if type(each) is str else _copied(each) for key, each in value.items()}
    return list(map(_copied, value)) if type(value) is list else value


def _as_evaluator(given: AnyEvaluator) -> Evaluator:
    if isinstance(given, str):
        if given not in BUILT_INS:
            raise EvaluatorError(f"There is no built-in named {given!r}. Choose from: {', '.join(BUILT_INS)}.")
        given = BUILT_IN_CLASSES[given]() if given in BUILT_IN_CLASSES else BUILT_INS[given]
    if isinstance(given, type):
        raise EvaluatorError(f"Pass an instance, {given.__name__}(), rather than the class.")
    if isinstance(given, BaseEvaluator):
        return given.as_evaluator()
    if not callable(given):
        raise EvaluatorError(f"An evaluator is a function, a BaseEvaluator or a name, not a {type(given).__name__}.")
    return given if isinstance(given, Evaluator) else evaluator(given)
