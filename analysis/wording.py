"""Figures as people read them, the same on a page and in a terminal."""

from collections.abc import Mapping
from math import floor, log10
from typing import Any

from hive_sdk.outcomes import Kind


def number(value: float) -> str:
    """One score, to about three significant digits."""
    if value == 0 or 1e-4 <= abs(value) < 1e15:
        if value == int(value) or abs(value) >= 1000:
            return f"{value:,.0f}"
        return f"{value:.{2 if abs(value) >= 0.1 else 1 - floor(log10(abs(value)))}f}"
    return f"{value:.3g}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "an unknown amount"
    return f"${amount:,.{2 if amount == 0 or amount >= 0.1 else min(8, 1 - floor(log10(amount)))}f}"


def estimate(summary: Mapping[str, Any], kind: str | None) -> tuple[str, str]:
    """A summary's headline and its interval, with the digits that the interval supports."""
    if kind == Kind.LABEL and summary["scored"]:
        top = summary["labels"][0]
        share, interval = _with_interval(top["share"], top["low"], top["high"], percent=True)
        return f"{share} {top['label']}", interval
    if summary["mean"] is None:
        return "–", ""
    return _with_interval(summary["mean"], summary["low"], summary["high"], percent=kind == Kind.BOOLEAN)


def _with_interval(mean: float, low: float | None, high: float | None, percent: bool) -> tuple[str, str]:
    scale, unit = (100, "%") if percent else (1, "")
    if low is None or high is None:
        return number(mean * scale) + unit, "no interval"
    if low == high:
        return number(mean * scale) + unit, "the same in every row"
    width = (high - low) * scale
    if 1e-8 < width < 1e12:
        digits = max(1, -floor(log10(width))) if percent else max(0, 1 - floor(log10(width)))
        # However wide the interval, a mean of 4.5 must not read as 4.
        form = f",.{digits if percent or not mean else max(digits, min(digits + 3, 2 - floor(log10(abs(mean)))))}f"
    else:
        form = ".4g"
    headline, start, end = (format(value * scale, form) + unit for value in (mean, low, high))
    return headline, f"{start} to {end}"
