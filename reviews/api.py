"""The API's routes for labels, agreement and the pairwise judge."""

from dataclasses import asdict
from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta

from datasets.api.reading import Filter, selected
from experiments.api.runs import Caps
from experiments.metrics import named_metrics
from experiments.models import Run
from projects.api import Number, ProjectApi, Strict, endpoint
from reviews import duels
from reviews.checking import Withheld, corrected_figure, random_queues
from reviews.labels import labels_of
from reviews.models import Duel
from reviews.opinions import agreement_between, agreement_report, labellable_runs, rows_of


class AgreementQuery(Filter, kw_only=True):
    judge: Annotated[str, Meta(description="A metric, or a column such as the output.")]
    human: Annotated[str, Meta(description="The one that is taken to be right.")]
    group: str = ""


class Pair(Strict, kw_only=True):
    base: Number
    new: Number


class NewDuel(Pair, kw_only=True):
    model: Annotated[str, Meta(examples=["openai:gpt-4o"])]
    criterion: str = duels.CRITERION
    pairs: Number = duels.USUAL_PAIRS
    caps: Caps = msgspec.field(default_factory=Caps)


class LabelReport(TypedDict):
    metric: str
    row: int
    reviewer: str
    answer: bool | float | str
    comment: str
    chosen: str


class Labels(TypedDict):
    results: list[LabelReport]


class _ReviewApi(ProjectApi):
    def run(self, run_id: int) -> Run:
        return labellable_runs(self.project).get(id=run_id)


class RunAgreement(_ReviewApi):
    @endpoint("get_agreement")
    def get(self, run_id: int, query: AgreementQuery) -> dict[str, Any]:
        """As the `agreement` command gives it, and for two metrics the `corrected` figure or why it is `withheld`."""
        selection = selected(source := rows_of(self.run(run_id)), query, query.group)
        report = agreement_report(agreement_between(source, query.judge, query.human, selection))
        metrics = {each.name: each for each in source.metrics}
        if (judge := metrics.get(query.judge)) and (people := metrics.get(query.human)):
            try:
                found = corrected_figure(source, selection, judge, people, random_queues(people))
                report["corrected"] = {**asdict(found.figure), "about": found.about, "spans": found.spans}
            except Withheld as reason:
                report["withheld"] = str(reason)
        return report


class RunLabels(_ReviewApi):
    @endpoint("list_labels")
    def get(self, run_id: int) -> Labels:
        """Each person's, with how its row was `chosen`: random, filter or hand."""
        asked = [each for each in named_metrics(self.run(run_id)) if each.metric.scorer.is_human]
        found = ((named.name, *each) for named in asked for each in labels_of(named.metric))
        return {
            "results": [
                LabelReport(
                    metric=name,
                    row=label.number + 1,
                    reviewer=label.user.email,
                    answer=given.answer,
                    comment=given.comment,
                    chosen=given.chosen,
                )
                for name, label, given in found
            ]
        }


class Pairwise(_ReviewApi):
    @endpoint("get_pairwise")
    def get(self, query: Pair) -> dict[str, Any]:
        """The latest pairwise judgement of these runs. A win is the new run's."""
        found = Duel.objects.filter(run__project=self.project, base=query.base, new=query.new)
        return duels.duel_report(found.latest("id"))

    @endpoint("start_pairwise", 201)
    def post(self, body: NewDuel) -> dict[str, Any]:
        base, new = (self.project.runs.get(id=each) for each in (body.base, body.new))
        duel = duels.start_duel(base, new, body.model, body.criterion, body.pairs, body.caps.spending)
        return duels.duel_report(Duel.objects.get(id=duel.id))
