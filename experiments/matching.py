"""Which metrics of two runs measure the same thing."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from core.text import quoted, without_count
from datasets.value_types import ZERO_OR_ONE
from datasets.vocabulary import OUTPUT, without_words, words
from experiments.metrics import NamedMetric, named_metrics
from experiments.models import Run, Scorer
from experiments.scorers import written_as
from hive_sdk.outcomes import Kind


@dataclass(frozen=True)
class Match:
    name: str
    base: NamedMetric
    new: NamedMetric

    @property
    def differs(self) -> bool:
        """Whether the runs were scored by different versions of the evaluator."""
        return definition(self.base) != definition(self.new)

    @property
    def other_columns(self) -> list[str]:
        """Those that a built-in compared with, if they are two of one table, and not two files' names for one."""
        scorers = self.base.metric.scorer, self.new.metric.scorer
        names = [scorer.settings.get("column") for scorer in scorers]
        tables = ({column.name for column in scorer.run.version.columns} for scorer in scorers)
        return names if names[0] != names[1] and any(table.issuperset(names) for table in tables) else []


@dataclass(frozen=True)
class Matches:
    pairs: list[Match]
    only_base: list[NamedMetric]
    only_new: list[NamedMetric]
    of_other_kinds: list[Match]


def match_metrics(base: Run, new: Run) -> Matches:
    """Those from the very same evaluator first, then those with one name, then files' scores named for outputs."""
    tests: list[Callable[[Run, NamedMetric], Hashable]] = [
        lambda _, named: (named.name, definition(named)),
        lambda _, named: (without_count(named.metric.scorer.name), named.metric.key, definition(named)),
        lambda _, named: (named.name,),
        lambda run, named: (shared_name(run, named).casefold(),),
    ]
    unmatched, order = [named_metrics(base), named_metrics(new)], named_metrics(new)
    pairs: list[Match] = []
    for test in tests:
        for named in list(unmatched[1]):
            alike = (each for each in unmatched[0] if test(base, each) == test(new, named) and _agree(each, named))
            if partner := next(alike, None):
                unmatched[0].remove(partner)
                unmatched[1].remove(named)
                pairs.append(Match(_name_of(partner, new, named, pairs), partner, named))
    # An evaluator's other version, in a run that now also has the one that both share, is not missed.
    settled = {(without_count(pair.new.metric.scorer.name), pair.new.metric.key) for pair in pairs}
    left = [
        [each for each in some if (without_count(each.metric.scorer.name), each.metric.key) not in settled]
        for some in unmatched
    ]
    unlike = [Match(old.name, old, named) for old in left[0] for named in left[1] if old.name == named.name]
    only_base, only_new = (
        [each for each in some if each.name not in {match.name for match in unlike}] for some in left
    )
    return Matches(sorted(pairs, key=lambda pair: order.index(pair.new)), only_base, only_new, unlike)


def shared_name(run: Run, named: NamedMetric) -> str:
    """`correct_v2`, as a score of `answer_v2`, is `correct`."""
    if named.metric.scorer.source != Scorer.Source.COLUMN:
        return named.name
    output = set(words(run.output))
    return without_words(named.name, output - OUTPUT) or named.name


def version_words(scorer: Scorer) -> str:
    if scorer.source == Scorer.Source.COLUMN:
        return "scores from its file"
    if scorer.is_human:
        return "people’s labels"
    if scorer.source == Scorer.Source.PROGRAM:
        return "a program’s own code"
    if not scorer.is_users:
        model = scorer.settings["model"]
        return f"the built-in with {quoted(model)}" if model else f"the built-in of Hive {scorer.version}"
    return f"version {scorer.version}" if scorer.version else "a text from a file"


def _name_of(base: NamedMetric, new_run: Run, new: NamedMetric, pairs: list[Match]) -> str:
    names = [base.name] if base.name == new.name else [without_count(shared_name(new_run, new))]
    names += [new.name, f"{new.name} against {base.name}"]
    return next(name for name in names if name not in {pair.name for pair in pairs})


def _agree(base: NamedMetric, new: NamedMetric) -> bool:
    return not (base.kind and new.kind) or base.kind is new.kind or (_is_numeric(base) and _is_numeric(new))


def _is_numeric(named: NamedMetric) -> bool:
    """A file's scores are read as a yes/no when they are all 0 or 1, which may be so only by chance."""
    return named.kind is Kind.NUMBER or written_as(named.metric.scorer) == ZERO_OR_ONE


def definition(named: NamedMetric) -> Hashable:
    scorer = named.metric.scorer
    if scorer.source == Scorer.Source.GENERATION:
        return scorer.source
    if scorer.is_users:
        return scorer.source, scorer.settings["text"], scorer.settings["function"]
    return scorer.source, scorer.version, scorer.settings.get("key"), scorer.settings.get("model")
