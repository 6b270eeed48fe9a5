"""Lists of chat messages: what each turn says, and the parts of a chat that a path can name."""

import json
from dataclasses import dataclass
from typing import Any

QUESTION, HISTORY, ANSWER = CHAT_PARTS = ("question", "history", "answer")

_SPEAKER, _SAID = ("role", "from", "speaker"), ("content", "value", "text", "parts")
_CALLS = {"tool_calls", "function_call", "refusal", "audio"}
_USERS, _ASSISTANTS, _SYSTEMS = {"user", "human"}, {"assistant", "gpt", "model", "ai", "bot"}, {"system", "developer"}


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    rest: str  # Whatever else the message holds, such as its tool calls.

    @property
    def is_users(self) -> bool:
        return self.role.lower() in _USERS


def turns_in(messages: list[Any]) -> list[Turn]:
    """None at all unless each is a message."""
    turns = [turn for message in messages if (turn := _turn(message))]
    return turns if len(turns) == len(messages) else []


def chat_parts(messages: list[Any]) -> dict[str, Any]:
    """The last assistant turn, the user's turn before it, and the other turns before it.

    System turns are no part of the history, so that two logs with different system prompts still pair.
    """
    turns = turns_in(messages)
    answers = [place for place, turn in enumerate(turns) if turn.role.lower() in _ASSISTANTS]
    end = answers[-1] if answers else len(turns)
    asked = max((place for place in range(end) if turns[place].is_users), default=None)
    earlier = [messages[place] for place in range(end) if place != asked and turns[place].role.lower() not in _SYSTEMS]
    return {
        QUESTION: None if asked is None else turns[asked].text,
        HISTORY: earlier or None,
        ANSWER: turns[end].text or turns[end].rest if answers else None,
    }


def _turn(message: Any) -> Turn | None:
    if not isinstance(message, dict):
        return None
    speaker = next((key for key in _SPEAKER if isinstance(message.get(key), str)), None)
    said = next((key for key in _SAID if key in message), None)
    if speaker is None or not (said or message.keys() & _CALLS):
        return None
    rest = {key: value for key, value in message.items() if key not in (speaker, said) and value not in (None, [])}
    content = message.get(said)
    if isinstance(content, list):  # A model's thinking and its use of tools are no part of what it said.
        are_said = [not isinstance(part, dict) or ("text" in part and not part.get("thought")) for part in content]
        rest |= (
            {"other parts": others}
            if (others := [part for part, is_said in zip(content, are_said, strict=True) if not is_said])
            else {}
        )
        content = [part for part, is_said in zip(content, are_said, strict=True) if is_said]
    return Turn(message[speaker], _text(content), _text(rest or None))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(_text(part.get("text", part) if isinstance(part, dict) else part) for part in content)
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False, indent=2)
