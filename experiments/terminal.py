"""A run's figures as a table of plain text."""

from collections.abc import Sequence

from analysis import wording
from core.commands import printable
from core.text import counted, shorten
from hive_sdk.replies import RunReport

_HEADINGS = ("metric", "mean", "95% interval", "scored", "skipped", "errors")


def report_text(report: RunReport, notes: Sequence[str] = ()) -> str:
    source = f"{report['dataset']}, version {report['version']}" + (
        f", column {report['output']}" if report["output"] else ""
    )
    trials = f", {report['trials']} trials of each" if report["trials"] > 1 else ""
    lines = [
        f"Run {report['run']}: {report['name']}",
        f"{report['status'].capitalize()}. {counted(report['rows'], 'row')} of {source}{trials}.",
    ]
    lines += filter(None, (report["waiting_for"], report["error"], *notes))
    table = [_HEADINGS] + [
        (
            shorten(name),
            *(shorten(text) for text in wording.estimate(metric, metric["kind"])),
            *(f"{count:,}" for count in (metric["scored"], metric["skipped"], metric["errors"])),
        )
        for name, metric in report["metrics"].items()
    ]
    if report["metrics"]:
        lines += ["", *aligned(table, left=3)]
        lines += [
            f"{name}, first error: {metric['first_error']}"
            for name, metric in report["metrics"].items()
            if metric.get("first_error")
        ]
        if report["calls"]:
            lines.append(f"It made {counted(report['calls'], 'call')}, for {wording.dollars(report['cost'])}.")
    else:
        lines.append("It has no metrics yet. Add evaluators on the run's page.")
    return printable("\n".join(lines))


def aligned(table: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = ["<" if place < left else ">" for place in range(len(widths))]
    return [
        "  ".join(f"{text:{side}{width}}" for text, side, width in zip(row, sides, widths, strict=True))
        for row in table
    ]
