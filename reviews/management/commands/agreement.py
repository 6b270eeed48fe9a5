from argparse import ArgumentParser
from typing import Any

from core.commands import printable
from experiments.commands import RunCommand
from reviews.opinions import agreement_between, agreement_report, figure_text, rows_of, tuning_caveat


class Command(RunCommand):
    help = "Print how well two metrics of a run agree."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", help="an id or a name")
        parser.add_argument("--judge", required=True, metavar="METRIC", help="a metric, or a column such as the output")
        parser.add_argument("--human", required=True, metavar="METRIC", help="the one that is taken to be right")
        self.add_json_argument(parser)
        super().add_arguments(parser)

    def handle(self, *args: Any, judge: str, human: str, **options: Any) -> None:
        found = agreement_between(rows_of(self.find_run(options["project"], options["run"])), judge, human)
        if options["json"]:
            return self.print_json(agreement_report(found))
        lines = [f"{judge} against {human}, on the {found.labelled:,} rows that have both."]
        if caveat := tuning_caveat(found):
            lines.append(caveat)
        figures = {name.capitalize(): figure_text(figure) for name, figure in found.correlations.items()}
        if found.names:
            figures |= {"Kappa": figure_text(found.kappa), "Same answer": figure_text(found.share, percent=True)}
        lines += [f"{name}: {value} ({interval})".removesuffix(" ()") for name, (value, interval) in figures.items()]
        for each, line in zip(found.by_class, found.matrix, strict=True):
            said = ", ".join(f"{name} {count:,}" for name, count in zip(found.names, line, strict=True) if count)
            precision, recall, f1 = (figure_text(figure)[0] for figure in (each.precision, each.recall, each.f1))
            lines.append(
                f"{each.name}: precision {precision}, recall {recall}, F1 {f1}" + (said and f"; {judge} said {said}")
            )
        self.stdout.write(printable("\n".join(lines)))
        return None
