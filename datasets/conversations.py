"""Cells that hold chat messages, read as turns."""

from typing import Any

from datasets.chats import Turn, turns_in
from datasets.columns import cell_text, opened


def turns_of(cell: Any) -> list[Turn] | None:
    """None unless it is a message, a list of them, an object of `messages` alone, or the JSON of one of those."""
    if isinstance(cell, str):
        cell = opened(cell) if cell.lstrip()[:1] in ("[", "{") else None
    if isinstance(cell, dict):
        cell = cell["messages"] if list(cell) == ["messages"] else [cell]
    return (turns_in(cell) or None) if isinstance(cell, list) else None


def brief_text(cell: Any) -> str:
    """For a table, where a conversation shows its last turn."""
    turns = turns_of(cell)
    return turns[-1].text or turns[-1].rest if turns else cell_text(cell)
