"""What an evaluator is, and how it gets its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, overload

from hive_sdk.events import as_event, is_span

Direction = Literal["higher", "lower"] | None
Returns = Literal["boolean", "number", "label"] | None
Passing = tuple[float | None, float | None]


class EvaluatorError(ValueError):
    """An evaluator breaks the contract, or cannot find what it needs in a row."""


@dataclass(slots=True)
class Datapoint:
    """One row as an evaluator sees it. `outputs` is the thing being judged; the rest are dicts by column."""

    inputs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Any = None
    ground_truth: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def has_ground_truth(self) -> bool:
        return not is_blank([*self.ground_truth.values(), self.inputs.get("expected")])

    @property
    def event(self) -> dict[str, Any]:
        """Its four parts. For a span, all that HoneyHive's event has."""
        return self.honeyhive_event if is_span(self.metadata) else self.parts

    @property
    def honeyhive_event(self) -> dict[str, Any]:
        return as_event(self.inputs, self.outputs, self.ground_truth, self.metadata)

    @property
    def parts(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "outputs": self.outputs,
            "ground_truth": self.ground_truth,
            "metadata": self.metadata,
        }


RowFunction = Callable[[Datapoint], Any]

ARGUMENTS: dict[str, RowFunction] = {
    "outputs": attrgetter("outputs"),
    "inputs": attrgetter("inputs"),
    "ground_truth": attrgetter("ground_truth"),
    "ground_truths": attrgetter("ground_truth"),
    "metadata": attrgetter("metadata"),
    "event": attrgetter("event"),
}


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, list | tuple):
        return all(map(is_blank, value))
    return value is None or value == {}


@dataclass(frozen=True, kw_only=True)
class Evaluator:
    """A scoring function and the settings that travel with it. Calling it calls the function."""

    function: Callable[..., Any]
    name: str
    description: str = ""
    direction: Direction = "higher"
    passing: Passing | None = None
    needs_ground_truth: bool = False
    returns: Returns = None  # The kind of its own metric. Without it, the first score decides.

    def __post_init__(self) -> None:
        if self.returns not in ("boolean", "number", "label", None):
            raise EvaluatorError(f'{self.name}: returns must be "boolean", "number" or "label", not {self.returns!r}.')
        if self.direction not in ("higher", "lower", None):
            raise EvaluatorError(f'{self.name}: direction must be "higher", "lower" or None, not {self.direction!r}.')
        if self.passing is not None and not _is_range(self.passing):
            raise EvaluatorError(
                f"{self.name}: passing must be (low, high), with None for an open end, not {self.passing!r}."
            )
        self.bind()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def bind(self) -> RowFunction:
        """The function of one datapoint that a run calls."""
        function, needs_ground_truth = self.function, self.needs_ground_truth
        positional, named = self._parameters()

        def call(row: Datapoint) -> Any:
            if needs_ground_truth and not row.has_ground_truth:
                return None
            return function(*[get(row) for get in positional], **{name: get(row) for name, get in named})

        return call

    def _parameters(self) -> tuple[list[RowFunction], list[tuple[str, RowFunction]]]:
        positional, named = [], []
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            by_position = parameter.kind is parameter.POSITIONAL_ONLY
            if name not in ARGUMENTS:
                # Guessing by position would give believable wrong scores.
                if parameter.default is parameter.empty or by_position:
                    raise EvaluatorError(
                        f"{self.name} takes an argument named “{name}”, which Hive cannot fill. "
                        f"Use any of: {', '.join(ARGUMENTS)}."
                    )
            elif by_position:
                positional.append(ARGUMENTS[name])
            else:
                named.append((name, ARGUMENTS[name]))
        return positional, named


def _is_range(passing: object) -> bool:
    if not isinstance(passing, tuple | list) or len(passing) != 2:
        return False
    ends = [end for end in passing if end is not None]
    return all(isinstance(end, int | float) and end == end for end in ends) and ends == sorted(ends)


@overload
def evaluator(function: Callable[..., Any], /) -> Evaluator: ...
@overload
def evaluator(
    *, direction: Direction = ..., passing: Passing | None = ..., needs_ground_truth: bool = ..., returns: Returns = ...
) -> Callable[[Callable[..., Any]], Evaluator]: ...
def evaluator(
    function: Callable[..., Any] | None = None,
    /,
    *,
    direction: Direction = "higher",
    passing: Passing | None = None,
    needs_ground_truth: bool = False,
    returns: Returns = None,
) -> Evaluator | Callable[[Callable[..., Any]], Evaluator]:
    """Mark a function as an evaluator, with or without parentheses.

    >>> @evaluator(direction="lower", passing=(None, 200))
    ... def characters(outputs):
    ...     return len(outputs)
    """

    def mark(function: Callable[..., Any]) -> Evaluator:
        return Evaluator(
            function=function,
            name=getattr(getattr(function, "func", function), "__name__", type(function).__name__),
            description=inspect.getdoc(function) or "",
            direction=direction,
            passing=passing,
            needs_ground_truth=needs_ground_truth,
            returns=returns,
        )

    return mark if function is None else mark(function)


aevaluator = evaluator  # Whoever calls an evaluator awaits it if it is async.
