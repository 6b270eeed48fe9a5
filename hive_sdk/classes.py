"""Evaluators as objects with an `evaluate` method, for code that is written that way."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from hive_sdk import built_in
from hive_sdk.contract import Direction, Evaluator, Passing
from hive_sdk.texts import alternatives, as_text, output_text, second_text

Fields = Mapping[str, Any]


class BaseEvaluator(ABC):
    """Subclass it, pass a name up, and write `evaluate`. Other keywords are kept in `config`."""

    direction: ClassVar[Direction] = "higher"
    passing: ClassVar[Passing | None] = None

    def __init__(self, name: str, **config: Any) -> None:
        self.name, self.config = name, config

    @abstractmethod
    def evaluate(self, inputs: Fields, outputs: Any, ground_truth: Fields | None = None, **kwargs: Any) -> Any:
        """Anything that a function may return."""

    def as_evaluator(self) -> Evaluator:
        def function(inputs: Fields, outputs: Any, ground_truth: Fields) -> Any:
            return self.evaluate(inputs, outputs, ground_truth or None)

        return Evaluator(function=function, name=self.name, direction=self.direction, passing=self.passing)


class _OfBuiltIn(BaseEvaluator):
    measure: ClassVar[built_in.BuiltIn]

    def __init__(self, **config: Any) -> None:
        super().__init__(self.measure.name, **config)

    def evaluate(
        self, inputs: Fields, outputs: Any, ground_truth: Fields | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        score = self.measure(outputs, inputs, ground_truth)
        return score if isinstance(score, dict) else {self.name: float(score)}


class ExactMatchEvaluator(_OfBuiltIn):
    """Gives `exact_match`, which is 1.0 or 0.0, with the `expected` and `actual` texts."""

    measure = built_in.exact_match

    def evaluate(
        self, inputs: Fields, outputs: Any, ground_truth: Fields | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        actual = output_text(outputs)
        given = second_text("expected", inputs, ground_truth or {}, None, self.name)
        answers = alternatives(given, actual) or [as_text(given)]
        expected = max(answers, key=lambda answer: self.measure.function(actual, answer))
        return {**super().evaluate(inputs, outputs, ground_truth), "expected": expected, "actual": actual}


class F1ScoreEvaluator(_OfBuiltIn):
    """Gives `f1_score`."""

    measure = built_in.f1_score


class LengthEvaluator(_OfBuiltIn):
    """Gives `char_count`, `word_count` and `line_count`."""

    measure = built_in.length
    direction = None


class SemanticSimilarityEvaluator(_OfBuiltIn):
    """Gives `semantic_similarity`, which is only word overlap and sentence count."""

    measure = built_in.semantic_similarity


BUILT_IN_CLASSES = {
    each.measure.name: each
    for each in (ExactMatchEvaluator, F1ScoreEvaluator, LengthEvaluator, SemanticSimilarityEvaluator)
}
