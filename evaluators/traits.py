from dataclasses import dataclass

from hive_sdk.contract import Direction, Passing, Returns


@dataclass(frozen=True)
class Traits:
    """An evaluator's name and settings, as its code or its file declares them."""

    name: str
    description: str = ""
    direction: Direction = "higher"
    passing: Passing | None = None
    returns: Returns = None
    needs_ground_truth: bool = False
