"""Hive's evaluator contract and built-in evaluators. Nothing here needs a server."""

from hive_sdk.batch import RowResult, evaluate_batch
from hive_sdk.built_in import (
    bert_score,
    compression_ratio,
    embedding_similarity,
    exact_match,
    f1_score,
    keyword_overlap,
    length,
    semantic_similarity,
)
from hive_sdk.classes import (
    BaseEvaluator,
    ExactMatchEvaluator,
    F1ScoreEvaluator,
    LengthEvaluator,
    SemanticSimilarityEvaluator,
)
from hive_sdk.contract import Datapoint, Evaluator, EvaluatorError, aevaluator, evaluator

__version__ = "0.1.0"

__all__ = [
    "BaseEvaluator",
    "Datapoint",
    "Evaluator",
    "EvaluatorError",
    "ExactMatchEvaluator",
    "F1ScoreEvaluator",
    "LengthEvaluator",
    "RowResult",
    "SemanticSimilarityEvaluator",
    "aevaluator",
    "bert_score",
    "compression_ratio",
    "embedding_similarity",
    "evaluate_batch",
    "evaluator",
    "exact_match",
    "f1_score",
    "keyword_overlap",
    "length",
    "semantic_similarity",
]
