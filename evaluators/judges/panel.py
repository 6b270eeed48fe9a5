"""A model at work on a stream of rows: the cache, calls side by side, the spending cap, and outcomes in order.

Runs, the editor and the playground all use it. Only the caller's thread touches the database.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from django.db import transaction
from django.utils import timezone

from core.text import storable
from evaluators.judges import pricing
from evaluators.judges.client import Abandoned, CallFailed, ModelClient, ProviderUnusable
from evaluators.judges.protocols import Answer
from evaluators.judges.tasks import Question, Task
from evaluators.models import Provider, Reply
from hive_sdk import Datapoint, EvaluatorError
from hive_sdk.outcomes import Failure, Outcome, Value

TICK_SECONDS = 0.1
ROWS_AHEAD = 2000  # Of the first row that still waits for its reply.
ROWS_PER_LOOKUP = 200
CHARACTERS_PER_LOOKUP = 20_000_000
TRIAL_SECONDS = 200


@dataclass
class Budget:
    """What may still be spent. None is no cap."""

    dollars: float | None = None
    calls: int | None = None


@dataclass
class Verdict:
    """A row's place in the line. It is settled once it has an outcome."""

    number: int
    question: Question | None = None
    outcome: Outcome | None = None
    reply: Reply | None = None
    was_cached: bool = False

    @property
    def value(self) -> Value:
        return self.outcome[1] if self.outcome else None

    @property
    def is_cut_off(self) -> bool:
        return self.reply is not None and self.reply.fault == Reply.Fault.CUT_OFF


@dataclass
class _Call:
    question: Question
    digest: str
    likely_cost: float
    highest_cost: float
    waiting: list[Verdict] = field(default_factory=list)  # Rows with the same prompt share a call.


class Panel:
    """Use as a context manager, and call `advance` until `is_done`."""

    def __init__(
        self,
        task: Task,
        provider: Provider,
        rows: Iterator[tuple[int, Datapoint | Failure]],
        *,
        project_id: int,
        fresh: bool,
        asked_at: datetime | None = None,
        is_of_traffic: bool = False,
    ) -> None:
        """Replies since `asked_at` are this job's own, and are used again whatever they said."""
        self.task, self.provider, self.rows, self.project_id = task, provider, rows, project_id
        self.fresh, self.asked_at, self.is_of_traffic = fresh, asked_at or timezone.now(), is_of_traffic
        self.budget = Budget()  # The caller keeps it current.
        self.client, self.threads = ModelClient(provider, task), ThreadPoolExecutor(provider.concurrency)
        self.line: deque[Verdict] = deque()
        self.unanswered: dict[str, _Call] = {}  # By digest.
        self.unsent: deque[_Call] = deque()
        self.sent: dict[Future[Answer], _Call] = {}
        self.dearest = 0.0  # Of the calls so far.
        self.rows_ended = self.closing = False
        self.obstacle = ""  # Why no more calls will be made.
        self.capped = False
        self.charged = 0.0  # Dollars so far.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.stopped.set()
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.client.session.close()

    @property
    def is_done(self) -> bool:
        return not self.sent and (self.closing or (self.rows_ended and not self.line))

    def close(self, *, at_once: bool) -> None:
        """Start no more calls. Those under way are still paid for, so keep advancing."""
        self.closing = True
        if at_once:
            self.client.stopped.set()

    def advance(self) -> list[Reply]:
        """Work for a moment. The replies that arrived are for `keep`."""
        if not self.closing:
            self._take_rows()
            self._send()
        # Every wake-up costs a transaction, so under a heavy flow it waits for the whole tick.
        is_heavy = len(self.sent) > self.provider.concurrency
        done, _ = wait(self.sent, TICK_SECONDS, ALL_COMPLETED if is_heavy else FIRST_COMPLETED)
        return [reply for future in done if (reply := self._receive(future, self.sent.pop(future)))]

    @transaction.atomic
    def keep(self, replies: list[Reply]) -> None:
        Reply.objects.bulk_create(replies)
        adjustments, model = sorted(self.client.adjustments), self.task.model_name
        if adjustments != self.provider.adjustments.get(model, []):
            self.provider.adjustments[model] = adjustments
            Provider.objects.filter(id=self.provider.id).update(adjustments=self.provider.adjustments)

    def settled(self) -> list[Verdict]:
        """The next rows in order, as far as they have outcomes."""
        verdicts = []
        while self.line and self.line[0].outcome:
            verdicts.append(self.line.popleft())
        return verdicts

    def _take_rows(self) -> None:
        if self.rows_ended or len(self.line) >= ROWS_AHEAD or len(self.unsent) >= 2 * self.provider.concurrency:
            return
        wanted = max(ROWS_PER_LOOKUP, 2 * self.provider.concurrency)
        verdicts, size = list[Verdict](), 0
        while len(verdicts) < wanted and size < CHARACTERS_PER_LOOKUP:
            if (row := next(self.rows, None)) is None:
                self.rows_ended = True
                break
            verdicts.append(verdict := self._verdict(*row))
            size += len(verdict.question.text) if verdict.question else 0
        self.line += verdicts
        asked = [
            (each, each.question, self.task.digest(self.provider, each.question)) for each in verdicts if each.question
        ]
        earlier = Reply.objects.filter(project_id=self.project_id, digest__in={digest for _, _, digest in asked})
        cached = {reply.digest: reply for reply in earlier.order_by("id")}
        for verdict, question, digest in asked:
            if not self._reuse(verdict, cached.get(digest)):
                if digest not in self.unanswered:
                    self.unsent.append(self.unanswered.setdefault(digest, self._call(question, digest)))
                self.unanswered[digest].waiting.append(verdict)

    def _call(self, question: Question, digest: str) -> _Call:
        asked = self.provider, self.task.model_name, question.text
        likely = pricing.likely_price(*asked)
        highest = pricing.highest_price(*asked, self.task.max_tokens) if likely else None
        return _Call(question, digest, likely or 0, highest or 0)

    def _verdict(self, number: int, row: Datapoint | Failure) -> Verdict:
        if isinstance(row, Failure):
            return Verdict(number, outcome=(number, row, None))
        try:
            question = self.task.question(number, row)
        except EvaluatorError as error:
            return Verdict(number, outcome=(number, Failure(str(error)), None))
        return Verdict(number, question) if question else Verdict(number, outcome=(number, None, None))

    def _reuse(self, verdict: Verdict, reply: Reply | None) -> bool:
        if reply is None:
            return False
        outcome = self._outcome(verdict, reply)
        if reply.created_at < self.asked_at and (self.fresh or isinstance(outcome[1], Failure)):
            return False
        verdict.outcome, verdict.reply, verdict.was_cached = outcome, reply, True
        return True

    def _outcome(self, verdict: Verdict, reply: Reply) -> Outcome:
        assert verdict.question is not None
        return verdict.number, *self.task.read(reply, verdict.question)

    def _send(self) -> None:
        # Twice the limit keeps every thread busy while this one saves replies.
        while self.unsent and len(self.sent) < 2 * self.provider.concurrency:
            if not self._can_afford(self.unsent[0]):
                self.capped = self.closing = not self.sent
                return
            call = self.unsent.popleft()
            self.sent[self.threads.submit(self.client.ask, call.question)] = call

    def _can_afford(self, call: _Call) -> bool:
        """Calls go side by side only while the most that they could all cost fits. The last ones go singly."""
        if self.budget.calls is not None and len(self.sent) >= self.budget.calls:
            return False
        if self.budget.dollars is None or not call.likely_cost:
            return True
        if not self.sent:
            return (self.dearest or call.likely_cost) <= self.budget.dollars
        return call.highest_cost + sum(other.highest_cost for other in self.sent.values()) <= self.budget.dollars

    def _receive(self, future: Future[Answer], call: _Call) -> Reply | None:
        del self.unanswered[call.digest]
        try:
            answer = future.result()
        except Abandoned:
            return None
        except ProviderUnusable as error:
            self.obstacle, self.closing = str(error), True
            return None
        except CallFailed as error:
            for verdict in call.waiting:
                verdict.outcome = verdict.number, Failure(str(error)), None
            return None
        reply = Reply(
            project_id=self.project_id,
            is_of_traffic=self.is_of_traffic,
            digest=call.digest,
            model=self.task.model,
            system=call.question.system,
            prompt=call.question.prompt,
            text=storable(answer.text),
            fault=answer.fault,
            seconds=answer.seconds,
            input_tokens=answer.input_tokens,
            output_tokens=answer.output_tokens,
            cost=pricing.price(self.provider, self.task.model_name, answer.input_tokens, answer.output_tokens),
        )
        self._charge(call, reply)
        for verdict in call.waiting:
            verdict.outcome, verdict.reply = self._outcome(verdict, reply), reply
        return reply

    def _charge(self, call: _Call, reply: Reply) -> None:
        # A server that reports no tokens must not slip under the cap.
        cost = call.likely_cost if reply.cost is None else reply.cost
        self.dearest = max(self.dearest, cost)
        self.charged += cost


def ask_now(panels: Sequence[Panel]) -> list[list[Verdict]]:
    """Each one's outcomes on its few rows, for someone who is waiting. One that has none has an `obstacle`."""
    found: list[list[Verdict]] = [[] for _ in panels]
    deadline = time.monotonic() + TRIAL_SECONDS
    with ExitStack() as stack:
        for panel in panels:
            stack.enter_context(panel)
        while not all(panel.is_done for panel in panels):
            for panel, verdicts in zip(panels, found, strict=True):
                if replies := panel.advance():
                    panel.keep(replies)
                verdicts += panel.settled()
                if time.monotonic() > deadline:
                    panel.close(at_once=True)
    for panel, verdicts in zip(panels, found, strict=True):
        if not (verdicts or panel.obstacle):
            panel.obstacle = "The provider kept asking for a wait. Try again in a few minutes."
    return found
