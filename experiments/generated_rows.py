"""The rows of a run that made its own outputs, which stand where a logged column would."""

from collections import defaultdict
from typing import Any

import numpy as np

from analysis.fields import Mask
from core.memo import Memo
from datasets import search
from datasets.columns import Column, Record, cell_text
from datasets.exports.rows import ExportedRows, Heading
from datasets.models import Datapoint
from datasets.stored import Positions
from evaluators.models import Reply
from experiments.exporting import ExportedScores
from experiments.frame_columns import output_lengths
from experiments.frames import run_frame
from experiments.models import Result, Run, Score
from experiments.results import OUTPUT, Made, read_results, results_at, shown_output, slots_per_read, trials_of
from experiments.run_rows import RunRows, ScoredMetric, stored_cell

_found = Memo(64 * 2**20, lambda mask: len(mask) + 1000)


def rows_of_run(run: Run) -> RunRows:
    return GeneratedRows(run) if run.generates else RunRows(run)


class GeneratedRows(RunRows):
    def values(self, frame_key: str) -> Any:
        return output_lengths(run_frame(self.run)) if frame_key == OUTPUT.frame_key else super().values(frame_key)

    def search(self, phrase: str) -> Mask:
        return search.rows_holding(self.version, self._stored_columns(), phrase) | self.holding(OUTPUT, phrase)

    def search_is_slow(self, phrase: str) -> bool:
        outputs_are_slow = self.run.output_size > search.QUICK_SIZE and (self.key, phrase.lower()) not in _found
        return outputs_are_slow or search.is_slow(self.version, self._stored_columns(), phrase)

    def holding(self, column: Column, phrase: str) -> Mask:
        if column != OUTPUT:
            return super().holding(column, phrase)
        return _found.get((self.key, phrase.lower()), lambda: _outputs_holding(self.run, phrase))

    def fetch(self, positions: Positions) -> list[Datapoint]:
        rows = super().fetch(positions)
        for row, trials in zip(rows, trials_of(self.run, positions.tolist()), strict=True):
            row.outputs = {OUTPUT.name: shown_output(trials)}
        return rows

    def exported(self, positions: Positions | None) -> ExportedRows:
        return _ExportedResults(self, positions)

    def details(self, position: int, row: Datapoint) -> dict[str, Any]:
        (trials,) = trials_of(self.run, [position])
        replies = Reply.objects.in_bulk([each.reply_id for each in trials if each.reply_id])
        scores = self.trial_scores([position]) if self.run.trials > 1 else {}
        shown = [
            {
                "number": each.slot % self.run.trials + 1,
                "text": cell_text(each.output, indent=2),
                "error": each.error,
                "reply": replies.get(each.reply_id or 0),
                "scores": [(metric.name, stored_cell(score)[0]) for metric, score in scores.get(each.slot, ())],
            }
            for each in trials
        ]
        details = super().details(position, row)
        if self.run.trials > 1:
            details["texts"] = [text for text in details["texts"] if text["role"] != "output"]
        traced = results_at(self.run, [position * self.run.trials]).values_list("trace_id", flat=True)
        return {**details, "trials": shown, "has_trials": self.run.trials > 1, "trace_id": traced.first()}

    def trial_scores(self, positions: list[int]) -> dict[int, list[tuple[ScoredMetric, Score]]]:
        """By slot, in the metrics' order."""
        places, found = {each.metric.id: place for place, each in enumerate(self.metrics)}, defaultdict(list)
        scores = Score.objects.filter(metric__in=places, number__in=positions).defer("explanation")
        for score in sorted(scores, key=lambda score: places[score.metric_id]):
            scored = self.metrics[places[score.metric_id]]
            score.metric = scored.metric
            found[score.number * self.run.trials + score.trial].append((scored, score))
        return found

    def _stored_columns(self) -> list[Column]:
        return [column for column in self.shown if column != OUTPUT]


class _ExportedResults(ExportedScores):
    def __init__(self, rows: GeneratedRows, positions: Positions | None) -> None:
        super().__init__(rows.run, rows.shown, positions, [(each.metric, each.measure) for each in rows.metrics])
        self.rows = rows
        self.step = max(1, slots_per_read(self.run) // self.run.trials)

    def headings(self) -> list[Heading]:
        return super().headings() + [Heading(("trials",), holds_json=True)] * (self.run.trials > 1)

    def add_more(self, positions: Positions, records: list[Record]) -> None:
        super().add_more(positions, records)
        scores = self.rows.trial_scores(positions.tolist()) if self.run.trials > 1 else {}
        for record, trials in zip(records, trials_of(self.run, positions.tolist()), strict=True):
            record["outputs"] = shown_output(trials)
            if self.run.trials > 1:
                record["trials"] = [_trial_record(each, scores.get(each.slot, [])) for each in trials]


def _trial_record(made: Made, scores: list[tuple[ScoredMetric, Score]]) -> Record:
    return {
        "outputs": made.output,
        "error": made.error,
        "scores": {metric.name: stored_cell(score)[1] for metric, score in scores},
    }


def _outputs_holding(run: Run, phrase: str) -> Mask:
    """In any of a row's trials."""
    table, found, step = Result._meta.db_table, np.zeros(run.slots, bool), slots_per_read(run)
    sure, doubtful = search.scan_json(table, f"run_id = {run.id:d}", "output", OUTPUT, phrase)
    found[sure] = True
    for start in range(0, len(doubtful), step):
        slots = doubtful[start : start + step].tolist()
        results = read_results(run, slots)
        found[slots] = [slot in results and search.holds(results[slot].output, phrase) for slot in slots]
    return np.asarray(found.reshape(-1, run.trials).any(axis=1))
