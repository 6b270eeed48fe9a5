"""Run experiments on a Hive server, and score rows without one. Slow libraries load when they are first used."""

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
from hive_sdk.client import Client
from hive_sdk.contract import Datapoint, Evaluator, EvaluatorError, aevaluator, evaluator
from hive_sdk.errors import HiveError, Unreachable, UnsentResults
from hive_sdk.experiment import evaluate
from hive_sdk.runs import Comparison, Run

__version__ = "0.1.0"

__all__ = [
    "BaseEvaluator",
    "Client",
    "Comparison",
    "Datapoint",
    "Evaluator",
    "EvaluatorError",
    "ExactMatchEvaluator",
    "F1ScoreEvaluator",
    "HiveError",
    "LengthEvaluator",
    "RowResult",
    "Run",
    "SemanticSimilarityEvaluator",
    "Unreachable",
    "UnsentResults",
    "aevaluator",
    "bert_score",
    "compression_ratio",
    "embedding_similarity",
    "evaluate",
    "evaluate_batch",
    "evaluator",
    "exact_match",
    "f1_score",
    "keyword_overlap",
    "length",
    "semantic_similarity",
]
