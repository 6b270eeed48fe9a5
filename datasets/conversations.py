"""Cells that hold chat messages, read as turns."""

from dataclasses import dataclass
from typing import Any

from datasets.columns import cell_text, opened

_SPEAKER, _SAID = ("role", "from", "speaker"), ("content", "value", "text", "parts")


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    rest: str  # Whatever else the message holds, such as its tool calls.


def turns_of(cell: Any) -> list[Turn] | None:
    """None unless it is a message, a list of them, an object of `messages` alone, or the JSON of one of those."""
    if isinstance(cell, str):
        cell = opened(cell) if cell.lstrip()[:1] in ("[", "{") else None
    if isinstance(cell, dict):
        cell = cell["messages"] if list(cell) == ["messages"] else [cell]
    if not isinstance(cell, list):
        return None
    turns = [turn for message in cell if (turn := _turn(message))]
    return turns if turns and len(turns) == len(cell) else None


def brief_text(cell: Any) -> str:
    """For a table, where a conversation shows its last turn."""
    turns = turns_of(cell)
    return turns[-1].text or turns[-1].rest if turns else cell_text(cell)


def _turn(message: Any) -> Turn | None:
    if not isinstance(message, dict):
        return None
    speaker = next((key for key in _SPEAKER if isinstance(message.get(key), str)), None)
    said = next((key for key in _SAID if key in message), None)
    if speaker is None or not (said or "tool_calls" in message):
        return None
    rest = {key: value for key, value in message.items() if key not in (speaker, said) and value not in (None, [])}
    return Turn(message[speaker], _text(message.get(said)), cell_text(rest or None, indent=2))


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return cell_text(content, indent=2)
    return "\n\n".join(
        part["text"] if isinstance(part, dict) and isinstance(part.get("text"), str) else cell_text(part, indent=2)
        for part in content
    )
