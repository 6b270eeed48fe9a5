"""Scoring a few rows with a draft, for the editor. Nothing is stored but the judges' replies."""

import threading
import time
from dataclasses import dataclass, field

from core.errors import Refusal
from evaluators.judges.definition import parse_judge
from evaluators.judges.judge_task import JudgeTask
from evaluators.judges.panel import Panel, Verdict, ask_now
from evaluators.judges.providers import find_provider
from evaluators.judges.template import unknown_name
from evaluators.models import Language
from evaluators.sandbox.child import Rows
from evaluators.sandbox.policy import open_session
from evaluators.traits import Traits
from hive_sdk.outcomes import OWN, Failure, Kind, Outcome, Value, first_kind, metric_names, of_kind
from projects.models import Project

MOST_ROWS = {Language.PYTHON: 100, Language.JUDGE: 10}
PYTHON_SECONDS = 15  # A trial then answers with the rows that it has.

# Trials beyond this wait their turn, as each may take a gigabyte.
_children = threading.BoundedSemaphore(4)


@dataclass
class TrialMetric:
    name: str
    traits: Traits
    is_own: bool
    kind: Kind | None
    results: dict[int, tuple[Value, str | None]]


@dataclass
class Trial:
    metrics: list[TrialMetric] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # Of the rows that it reached.
    printed: str = ""
    seconds: float = 0
    verdicts: list[Verdict] = field(default_factory=list)


@dataclass(frozen=True)
class Draft:
    project: Project
    name: str
    language: Language
    text: str
    version_id: int | None = None  # The saved version that it may be the same as.
    is_on_traffic: bool = False  # Then a judge's replies quote spans, and expire with them.

    def try_on(self, rows: Rows, output_name: str, *, fresh: bool = False) -> Trial:
        if self.language is Language.JUDGE:
            return self._judge(rows, output_name, fresh)
        trial, by_function = Trial(), {}
        with _children, open_session(self.text, self.version_id) as session:
            trial.printed, functions = session.loaded.printed, session.loaded.evaluators
            for traits in functions:
                deadline, done = time.monotonic() + PYTHON_SECONDS / len(functions), 0
                outcomes: dict[str, list[Outcome]] = {}
                while done < len(rows) and (left := deadline - time.monotonic()) > 0:
                    scored = session.score(traits.name, rows[done:], left)
                    for key, some in scored.outcomes.items():
                        outcomes.setdefault(key, []).extend(some)
                    done += scored.rows
                    trial.printed += scored.printed
                    trial.seconds += scored.seconds
                rows, by_function[traits] = rows[:done], outcomes
        return self._completed(trial, by_function, [number for number, _ in rows])

    def _judge(self, rows: Rows, output_name: str, fresh: bool) -> Trial:
        judge, began, trial = parse_judge(self.text), time.monotonic(), Trial()
        if problem := unknown_name(judge.prompt, (row for _, row in rows), output_name):
            raise Refusal(problem)
        provider = find_provider(judge.provider_name)
        panel = Panel(
            JudgeTask(judge, output_name),
            provider,
            iter(rows),
            project_id=self.project.id,
            fresh=fresh,
            is_of_traffic=self.is_on_traffic,
        )
        (trial.verdicts,) = ask_now([panel])
        if panel.obstacle:
            raise Refusal(panel.obstacle)
        trial.seconds = time.monotonic() - began
        outcomes = [verdict.outcome for verdict in trial.verdicts if verdict.outcome]
        return self._completed(trial, {judge.traits("judge"): {OWN: outcomes}}, [outcome[0] for outcome in outcomes])

    def _completed(
        self, trial: Trial, by_function: dict[Traits, dict[str, list[Outcome]]], numbers: list[int]
    ) -> Trial:
        """Give every metric a result on every row, as a run would."""
        found = []
        for traits, outcomes in by_function.items():
            own = outcomes.get(OWN, [])
            failed = {number: (value, None) for number, value, _ in own if isinstance(value, Failure) and value.whole}
            for key, some in outcomes.items():
                kind = Kind(traits.returns) if key == OWN and traits.returns else first_kind(some)
                if key != OWN or kind or len(outcomes) == 1:
                    given = {number: (of_kind(value, kind), explanation) for number, value, explanation in some}
                    results = {number: given.get(number) or failed.get(number, (None, None)) for number in numbers}
                    found.append((traits, key, kind, results))
        names = metric_names(((len(by_function) == 1 and self.name) or traits.name, key) for traits, key, _, _ in found)
        trial.numbers = numbers
        trial.metrics = [
            TrialMetric(name, traits, key == OWN, kind, results)
            for name, (traits, key, kind, results) in zip(names, found, strict=True)
        ]
        return trial
