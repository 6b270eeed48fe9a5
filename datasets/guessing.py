"""A first guess at each column's role, from its name and the look of its first cells."""

import re
from collections.abc import Mapping

from datasets import vocabulary as known
from datasets.chats import ANSWER, CHAT_PARTS
from datasets.columns import ANNOTATIONS, ENVELOPES, METADATA, ColumnRole, Path
from datasets.value_types import are_numbers, are_verdicts, looks_like_scores
from datasets.vocabulary import words

LONGEST_SCORE = 200


def guess_roles(samples: Mapping[Path, list[str]]) -> dict[Path, ColumnRole]:
    declared = {path: role for path in samples if (role := _declared(path, samples))}
    roles = _guess_freely({path: texts for path, texts in samples.items() if path not in declared}, samples)
    # Where a row says which its inputs are, nothing beside them is one.
    taken = set(declared.values()) - {ColumnRole.METADATA}
    return {
        path: declared.get(path) or (ColumnRole.METADATA if roles[path] in taken else roles[path]) for path in samples
    }


def _declared(path: Path, samples: Mapping[Path, list[str]]) -> ColumnRole | None:
    """The role that a datapoint's shape, or a chat's, gives it."""
    if path[0] in ENVELOPES and (
        len(path) > 1 or (path[0] != "scores" and any(other[0] == "inputs" for other in samples))
    ):
        role = ENVELOPES[path[0]]
        is_long = role is ColumnRole.SCORE and any(
            len(text) > LONGEST_SCORE or text[:1] in ("[", "{") for text in samples[path]
        )
        return ColumnRole.METADATA if is_long else role
    if (*path, ANSWER) in samples or (path[0] in ANNOTATIONS and len(path) > 1):
        return ColumnRole.METADATA
    if path[-1] in CHAT_PARTS and path[:-1] in samples and path[0] != METADATA:
        return ColumnRole.OUTPUT if path[-1] == ANSWER else ColumnRole.INPUT
    if path == ("id",) and any(other[0] in ENVELOPES for other in samples):
        return ColumnRole.ID
    return None


def _guess_freely(own: Mapping[Path, list[str]], samples: Mapping[Path, list[str]]) -> dict[Path, ColumnRole]:
    roles = {path: _guess(path, texts) for path, texts in own.items()}
    for path in roles:
        if path[0] == METADATA and roles[path] is not ColumnRole.SCORE:
            roles[path] = ColumnRole.METADATA

    def having(role: ColumnRole) -> list[Path]:
        return [path for path in roles if roles[path] is role]

    for path in sorted(having(ColumnRole.ID), key=lambda path: len(words(".".join(path))))[1:]:
        roles[path] = ColumnRole.METADATA
    for role in (ColumnRole.OUTPUT, ColumnRole.INPUT):
        for path in _facts_about(having(role), samples):
            roles[path] = ColumnRole.METADATA
    # Beside "prediction" or "model_answer", a bare "answer" is the right one. Beside "answer_v2" it is not.
    outputs = {path: words(".".join(path)) for path in having(ColumnRole.OUTPUT)}
    bare = [path for path, name in outputs.items() if name in (["answer"], ["solution"], ["summary"])]
    if len(bare) == 1 and not having(ColumnRole.GROUND_TRUTH):
        others = [name for path, name in outputs.items() if path != bare[0]]
        if others and all(name[0] != outputs[bare[0]][0] for name in others):
            roles[bare[0]] = ColumnRole.GROUND_TRUTH
    if not having(ColumnRole.INPUT):
        for path in having(ColumnRole.METADATA):
            if (
                path[0] != METADATA
                and words(path[-1]) in (["text"], ["source"], ["user"])
                and any(" " in text for text in samples[path])
            ):
                roles[path] = ColumnRole.INPUT
    return roles


def _facts_about(paths: list[Path], samples: Mapping[Path, list[str]]) -> set[Path]:
    """Of the columns named like texts of one role, those that only stand beside the real ones."""
    figures = {path for path in paths if are_numbers(samples[path]) and len(words(".".join(path))) > 1}
    bodies = {path for path in paths if len(path) > 1 and path[-1].lower() in ("content", "text")}
    envelopes = {path for path in paths if path not in bodies and any(path[0] == body[0] for body in bodies)}
    return envelopes | (figures if len(figures) < len(paths) else set())


def _guess(path: Path, texts: list[str]) -> ColumnRole:
    last = words(path[-1])
    filled = [text for text in texts if text.strip()]
    path = path[1:] if path[0] == METADATA and len(path) > 1 else path
    name = set(words(re.sub(r"(?<=\w) *#$", " id", ".".join(path))))
    if path[:2] == ("choices", "0") and path[-1] in ("content", "text"):  # A bare `choices` is a quiz's options.
        return ColumnRole.OUTPUT
    if name & known.ID and name <= known.ID | known.ID_OWNERS:
        return (
            ColumnRole.ID
            if filled and len(set(filled)) > len(filled) * (0.5 if name == {"id"} else 0.9)
            else ColumnRole.METADATA
        )
    if name & known.ABOUT and not name & {"score", "rating"}:
        return ColumnRole.METADATA
    if name & known.RIGHT and known.OUTPUT.intersection(last[-1:]):
        return ColumnRole.GROUND_TRUTH
    if (name & known.SCORE or any(word.endswith("ness") for word in name)) and looks_like_scores(filled):
        return ColumnRole.SCORE
    if name & known.GROUND_TRUTH and not name & {"predicted", "prediction", "pred"}:
        return ColumnRole.GROUND_TRUTH
    if last == ["model"] or last == ["role"]:
        return ColumnRole.METADATA
    if known.INPUT.intersection(words(path[0])[-1:]):
        return ColumnRole.INPUT
    if name & known.OUTPUT:
        return ColumnRole.OUTPUT
    if name & known.INPUT:
        return ColumnRole.INPUT
    return ColumnRole.SCORE if are_verdicts(filled) else ColumnRole.METADATA
