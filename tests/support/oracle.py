"""The built-in measures and the intervals, worked out the slow and obvious way, with none of Hive's code."""

import re
import string
from collections import Counter

import numpy as np
from scipy import optimize, stats
from sklearn.feature_extraction.text import TfidfVectorizer


def squad_f1(response, expected):
    def tokens(text):
        text = "".join(letter for letter in text.lower() if letter not in string.punctuation)
        return re.sub(r"\b(a|an|the)\b", " ", text).split()

    got, wanted = tokens(response), tokens(expected)
    shared = sum((Counter(got) & Counter(wanted)).values())
    if not shared:
        return float(got == wanted)
    precision, recall = shared / len(got), shared / len(wanted)
    return 2 * precision * recall / (precision + recall)


def keyword_overlap(response, article):
    def keywords(text):
        vectorizer = TfidfVectorizer(stop_words="english")
        if not vectorizer.build_analyzer()(text):
            return set()
        weights = vectorizer.fit_transform([text]).toarray()[0]
        return set(vectorizer.get_feature_names_out()[np.argsort(-weights, kind="stable")[:10]])

    wanted = keywords(article)
    return len(wanted & keywords(response)) / len(wanted) if wanted else None


def estimate(values):
    """The mean, then the ends of its 95% interval."""
    if isinstance(values[0], bool):
        return np.mean(values), *stats.binomtest(sum(values), len(values)).proportion_ci(method="wilson")
    count, mean, error = len(values), np.mean(values), stats.sem(values)
    t, a = stats.t.ppf(0.975, count - 1), stats.skew(values, bias=False) / 6 / np.sqrt(count)
    if count < 5 or abs(a) <= 0.02:
        return mean, mean - t * error, mean + t * error
    below, above = (
        optimize.brentq(lambda x, end=end: x + a + 2 * a * x**2 + 4 / 3 * a**2 * x**3 - end, -99, 99) for end in (t, -t)
    )
    return mean, mean - max(t, below) * error, mean + max(t, -above) * error


def figures(metric):
    return metric["mean"], metric["low"], metric["high"]
