"""Figures as people read them, the same on a page and in a terminal."""

import re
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
        share, interval = with_interval(top["share"], top["low"], top["high"], percent=True)
        return f"{share} {top['label']}", interval
    if summary["mean"] is None:
        return "–", ""
    return with_interval(summary["mean"], summary["low"], summary["high"], percent=kind == Kind.BOOLEAN)


def counts(summary: Mapping[str, Any]) -> str:
    """The rows behind a mean, and any that are not."""
    errors = f"{summary['errors']:,} error{'' if summary['errors'] == 1 else 's'}"
    parts = {f"{summary['scored']:,} scored": 1, f"{summary['skipped']:,} skipped": summary["skipped"]}
    return " · ".join(
        part.replace(" ", "\xa0") for part, count in {**parts, errors: summary["errors"]}.items() if count
    )


def with_interval(mean: float, low: float | None, high: float | None, percent: bool) -> tuple[str, str]:
    scale, unit = (100, "%") if percent else (1, "")
    if low is None or high is None or low == high:
        return number(mean * scale) + unit, "no interval" if low is None else "the same in every row"
    form = _form(mean, (high - low) * scale, percent)
    headline, start, end = (format(value * scale, form) + unit for value in (mean, low, high))
    return headline, f"{start} to {end}"


def coefficient(value: float, low: float | None, high: float | None) -> tuple[str, str]:
    """Such as a correlation, or kappa."""
    return f"{value:z.2f}", "no interval" if low is None else f"{low:z.2f} to {high:z.2f}"


def side_by_side(*means: tuple[float, float | None, float | None], percent: bool) -> list[tuple[str, str]]:
    """Means with their intervals, all to the digits of the least certain."""
    scale, unit = (100, "%") if percent else (1, "")
    width = max((high - low for _, low, high in means if low is not None and high is not None), default=0)
    form = _form(min(abs(mean) for mean, _, _ in means), width * scale, percent)
    worded = [with_interval(*each, percent) for each in means]
    return [
        (f"{mean * scale:{form}}{unit}" if width else own, ends)
        for (mean, _, _), (own, ends) in zip(means, worded, strict=True)
    ]


def change(difference: float, low: float | None, high: float | None, percent: bool) -> tuple[str, str]:
    """A difference with its sign, and its interval. Shares differ by points."""
    scale, unit = (100, " pt") if percent else (1, "")
    if low is None or high is None or low == high:
        headline, interval = number(difference * scale), "no interval" if low is None else "the same in every row"
    else:
        form = _form(0, (high - low) * scale, percent)
        # An end just beside zero must not read as zero.
        ends = (
            text if re.search("[1-9]", text := format(end * scale, form)) else f"{end * scale:.1g}"
            for end in (low, high)
        )
        headline, interval = format(difference * scale, form), " to ".join(ends)
    return ("+" if difference > 0 else "") + headline.replace("-", "−") + unit, interval.replace("-", "−")


def amount(size: float, percent: bool) -> str:
    """The size of a difference."""
    return f"{float(f'{size * 100:.2g}'):g} points" if percent else f"{float(f'{size:.2g}'):,.10g}"


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def _form(mean: float, width: float, percent: bool) -> str:
    if not 1e-8 < width < 1e12:
        return ".4g"
    digits = max(1, -floor(log10(width))) if percent else max(0, 1 - floor(log10(width)))
    # However wide the interval, a mean of 4.5 must not read as 4.
    return f",.{digits if percent or not mean else max(digits, min(digits + 3, 2 - floor(log10(abs(mean)))))}f"
