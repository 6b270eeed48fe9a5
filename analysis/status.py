from enum import IntEnum


class Status(IntEnum):
    """What became of one row under one metric. Only scored rows enter a figure."""

    PENDING = 0
    SCORED = 1
    SKIPPED = 2
    ERROR = 3
