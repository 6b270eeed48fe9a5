"""The built-in measures, as functions of plain texts."""

import re
import string
from collections import Counter
from collections.abc import Callable
from functools import cache
from operator import itemgetter

KEYWORDS = 10

_PUNCTUATION = string.punctuation.encode()
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ARTICLES = frozenset(("a", "an", "the"))


def exact_match(response: str, expected: str) -> bool:
    return response.strip().lower() == expected.strip().lower()


def f1_score(response: str, expected: str) -> float:
    """SQuAD 2.0's token F1, under which two texts with no tokens agree."""
    got, wanted = _squad_tokens(response), _squad_tokens(expected)
    if got == wanted:
        return 1.0
    # Counter's intersection says the same in twice the time.
    unmatched = dict.fromkeys(wanted, 0)
    for token in wanted:
        unmatched[token] += 1
    shared = 0
    for token in got:
        if unmatched.get(token):
            unmatched[token] -= 1
            shared += 1
    return 2 * shared / (len(got) + len(wanted))


def _squad_tokens(text: str) -> list[str]:
    # Deleting ASCII punctuation from UTF-8 bytes is several times quicker than str.translate.
    bare = text.lower().encode(errors="replace").translate(None, _PUNCTUATION).decode()
    if bare.isascii():
        return [word for word in bare.split() if word not in _ARTICLES]
    return _ARTICLE.sub(" ", bare).split()  # An article may touch a curly quote or a dash.


def length(response: str) -> dict[str, int]:
    return {
        "char_count": len(response),
        "word_count": len(response.split()),
        "line_count": len(response.splitlines()),
    }


def semantic_similarity(response: str, expected: str) -> float:
    """0.7 of the Jaccard overlap of the words, plus 0.3 of the ratio of the sentence counts."""
    got, wanted = set(response.lower().split()), set(expected.lower().split())
    if not got or not wanted:
        return 0.0
    fewer, more = sorted((response.count(".") + 1, expected.count(".") + 1))
    return 0.7 * (len(got & wanted) / len(got | wanted)) + 0.3 * (fewer / more)


def compression_ratio(response: str, article: str) -> float | None:
    return len(response) / len(article) if article else None


def keyword_overlap(response: str, article: str) -> float | None:
    wanted = _keywords(article)
    return len(wanted & _keywords(response)) / len(wanted) if wanted else None


def _keywords(text: str) -> set[str]:
    """The top TF-IDF terms of a text taken alone.

    In a corpus of one document every term has the same IDF, so the ranking is by count, and
    alphabetical among equals. Counting gives the same terms as fitting a vectorizer to each text.
    """
    counts = sorted(Counter(_analyzer()(text)).items())
    counts.sort(key=itemgetter(1), reverse=True)
    return {term for term, _ in counts[:KEYWORDS]}


@cache
def _analyzer() -> Callable[[str], list[str]]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    analyzer: Callable[[str], list[str]] = TfidfVectorizer(stop_words="english").build_analyzer()
    return analyzer
