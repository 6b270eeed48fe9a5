"""The words that people use in column names."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


INPUT = _set(
    "input question prompt query article context instruction document message request passage problem task "
    "ticket frage pregunta"
)
OUTPUT = _set(
    "output answer response completion prediction predicted pred generation generated reply solution summary "
    "translation hypothesis actual antwort respuesta réponse"
)
GROUND_TRUTH = _set("expected reference ref truth groundtruth gold golden target ideal label highlight")
# These mean ground truth beside an output word, as in "correct_answer".
RIGHT = _set("correct best true right human accepted")
SCORE = _set(
    "score rating rated grade correct accuracy quality verdict passed pass feedback star thumb relevance "
    "coherence fluency toxicity toxic helpful grounded faithful truthful hallucination hallucinated f1 bleu rouge "
    "relevancy recall precision similarity"
)
# These make a column a fact about the text rather than the text: "prompt_tokens", "response_time".
ABOUT = _set(
    "id token time timestamp date at length len count cost latency ms second duration type version name lang "
    "language category status code format url source index number no template incorrect wrong reason "
    "explanation comment metadata meta char word price created"
)
# In a yes/no column with one of these in its name, yes is the worse answer.
HARMS = _set(
    "hallucinated hallucination hallucinate toxic toxicity unsafe harmful error fail failed failure refused refusal "
    "flagged pii wrong incorrect biased offensive jailbreak jailbroken violation complaint escalated"
)
NEGATIONS = _set("no not non without free")
ID = _set("id uuid guid uid key")
ID_OWNERS = _set("row request trace span event example sample record item case question log ticket")
CODES = _set("version ver release code section clause")  # Their values may look like decimals, and are not.
_OTHER = _set("model topic user")

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[^\W\d_][^\W\dA-Z_]*\d*|\d+")


def words(name: str) -> list[str]:
    """Lower-case and singular: "modelAnswers_v2" gives model, answer, v2."""
    found = [word.lower() for word in _WORD.findall(re.sub(r"(?<=[A-Za-z]{3})(?=\d)", " ", name))]
    return [word[:-1] if len(word) > 3 and word.endswith("s") and word[-2] not in "su" else word for word in found]


def without_words(name: str, unwanted: set[str]) -> str:
    """A name less these of its `words`, and less the marks that joined them to it."""
    pieces = re.split(r"([\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z]{3})(?=\d))", name)
    parts = zip(["", *pieces[1::2]], pieces[::2], strict=True)
    kept = [mark + part for mark, part in parts if part and not set(words(part)) <= unwanted]
    return re.sub(r"^[\W_]+", "", "".join(kept))


def is_known_name(cell: str) -> bool:
    """Whether a cell reads like a column's name, which helps to find a table's header."""
    if len(cell) > 40:
        return False
    found = words(cell)
    known = INPUT | OUTPUT | GROUND_TRUTH | SCORE | ID | _OTHER
    return 0 < len(found) <= 2 and not known.isdisjoint(found)
