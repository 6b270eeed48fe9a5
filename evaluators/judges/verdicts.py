"""Reading a judge's reply. Servers may ignore a schema, so nothing is assumed, and nothing is guessed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from core.text import listed, quoted
from datasets.columns import cell_text
from evaluators.judges.definition import Judge
from hive_sdk.outcomes import Failure, Value

VERDICT_KEYS = ("score", "verdict", "rating", "label", "grade")
REASON_KEYS = ("reasoning", "reason", "explanation", "rationale")
MOST_OBJECTS = 200  # Tried in one reply, each of which may be read to its end.

_THINKING_START, _THINKING_END = (re.compile(rf"<{slash}think(?:ing)?>", re.IGNORECASE) for slash in ("", "/"))
_OBJECT_START = re.compile(r'\{\s*"')
_IN_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
_ON_A_LINE = re.compile(
    r"(?:^|(?<=[.!] ))[ *_#>-]{0,8}(?:final |overall )?(?:score|rating|verdict|label)[ *_]{0,4}[:=]([^\n\[{]{1,200})$",
    re.IGNORECASE | re.MULTILINE,
)
_AS_A_KEY = re.compile(rf"""["'](?:{"|".join(VERDICT_KEYS)})["']\s*:\s*("[^"\n]{{0,200}}"|[^\s,}}]{{1,200}})""", re.I)
_LINE_OPENING = re.compile(r"[ *_#>-]*((final |overall )?(score|rating|verdict|label)[ *_:=]*)?", re.IGNORECASE)
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+(?:\.\d+)?))?")
_YES_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
# Local models put real line breaks in strings. Objects are read as pairs, so that a repeated key is seen twice.
_decoder = json.JSONDecoder(strict=False, object_pairs_hook=tuple)


@dataclass(frozen=True)
class _Candidate:
    verdict: Any
    written: str
    reason: str | None = None
    in_passing: bool = False  # It can contradict a verdict, but is not one by itself.


def read_verdict(judge: Judge, reply: str, data: str) -> tuple[Value, str | None]:
    """The score or the failure, and the judge's reasons. `data` is the row's text in the prompt."""
    answer = _without_thinking(reply)
    if answer is None:
        return Failure("The judge never finished thinking, and gave no verdict."), None
    if not answer:
        return Failure("The judge's reply was empty."), None
    candidates = list(_candidates(answer))
    # Amid other words, a verdict that is also in the data may only be quoted from there.
    own = [
        each
        for each in candidates
        if each.written == _unfenced(answer) or _squeezed(each.written) not in _squeezed(data)
    ]
    if not candidates and (bare := _value(judge, answer)) is not None:
        return bare, None
    if all(each.in_passing for each in own):
        why = "only repeats a verdict that is in the data" if candidates and not own else "has no clear verdict"
        return Failure(f"The judge's reply {why}: {quoted(answer)}"), None
    values = [_value(judge, each.verdict) for each in own]
    if len(own) > 1 and len(set(values)) > 1:
        return Failure(
            f"The judge's reply has several verdicts: {listed((cell_text(each.verdict) for each in own), 5)}."
        ), None
    reason = own[-1].reason or (None if own[-1].written == _unfenced(answer) else answer)
    if values[0] is None:
        return Failure(
            f"The judge's verdict, {quoted(cell_text(own[0].verdict))}, is not {expected_verdict(judge)}."
        ), reason
    return values[0], reason


def expected_verdict(judge: Judge) -> str:
    if judge.returns == "label":
        return "one of " + ", ".join(json.dumps(label, ensure_ascii=False) for label in judge.labels or ())
    if judge.returns == "number" and judge.scale:
        return f"a number from {judge.scale[0]:g} to {judge.scale[1]:g}"
    return "true or false"


def _without_thinking(reply: str) -> str | None:
    """Some servers leave out the opening tag."""
    with suppress(ValueError, RecursionError):
        if isinstance(_decoder.decode(reply), tuple):  # Then any tag is inside a string.
            return reply.strip()
    answer = _THINKING_END.split(reply)[-1]
    return None if _THINKING_START.search(answer) else answer.strip()


def _candidates(answer: str) -> Iterator[_Candidate]:
    prose, at = [], 0
    for start in islice(_OBJECT_START.finditer(answer), MOST_OBJECTS):
        if start.start() < at:
            continue
        try:
            pairs, end = _decoder.raw_decode(answer, start.start())
        except ValueError, RecursionError:
            break  # What follows may be inside this broken object, so none of it can be taken for a whole one.
        prose.append(answer[at : start.start()])
        at, pairs = end, [(key.strip().lower(), value) for key, value in pairs]
        reason = next((value for key, value in pairs if key in REASON_KEYS and isinstance(value, str)), None)
        yield from (
            _Candidate(value, answer[start.start() : end], reason) for key, value in pairs if key in VERDICT_KEYS
        )
    text = "\n".join([*prose, answer[at:]]).strip()
    yield from (_Candidate(match[1], match[0]) for match in _AS_A_KEY.finditer(text))
    for pattern in (_IN_BRACKETS, _ON_A_LINE):
        for match in pattern.finditer(text):
            yield _Candidate(match[1], match[0].strip(), in_passing=_is_in_passing(text, match))


def _is_in_passing(text: str, match: re.Match[str]) -> bool:
    """A verdict ends the reply or opens a line. Elsewhere it may be an example, or a mark for one aspect."""
    before = text[: match.start()].rpartition("\n")[2]
    return bool(text[match.end() :].strip(" \n*_.!`")) and not _LINE_OPENING.fullmatch(before)


def _value(judge: Judge, verdict: Any) -> bool | float | str | None:
    """None unless it is plainly one of the judge's possible answers."""
    if verdict is None or isinstance(verdict, tuple | list):
        return None
    written = cell_text(verdict).strip().casefold()
    text = written.strip(" *_`\"'“”").rstrip(".!").strip(" *_`\"'“”")
    if judge.returns == "boolean":
        return _YES_NO.get(text)
    if judge.returns == "label":
        labels = {label.strip().casefold(): label for label in judge.labels or ()}
        return labels.get(written) or labels.get(text)
    low, high = judge.scale or (0, 0)
    if type(verdict) in (int, float):
        return float(verdict) if low <= verdict <= high else None
    match = _NUMBER.fullmatch(text)
    fits = match and low <= float(match[1]) <= high and float(match[2] or high) == high
    return float(match[1]) if match and fits else None


def _unfenced(answer: str) -> str:
    return answer.removeprefix("```json").strip("`").strip()


def _squeezed(text: str) -> str:
    """So that a quotation is known through changes of spacing, letter case and JSON's escapes."""
    return "".join(text.replace("\\", "").lower().split())
