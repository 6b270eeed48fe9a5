import sys
from argparse import ArgumentParser
from typing import Any

from analysis.pairing import PairBy
from core.text import listed, storable
from experiments.commands import RunCommand
from experiments.compared_rows import compared_rows
from experiments.comparing import directions_of
from experiments.comparison_report import reported

REGRESSED = 1


class Command(RunCommand):
    help = "Say for each metric whether a new run is better or worse than a base."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("base", metavar="BASE", help="a run's id or name")
        parser.add_argument("new", metavar="NEW", help="a run's id or name")
        parser.add_argument(
            "--pair-by", choices=list(map(str, PairBy)), help="default: id where the ids can be believed"
        )
        parser.add_argument("--fail-on-regression", action="store_true", help="exit with status 1 on a regression")
        parser.add_argument("--group-by", default="", metavar="COLUMN", help="rows that share it are not independent")
        for end in ("higher", "lower"):
            parser.add_argument(f"--{end}-is-better", action="append", default=[], metavar="METRIC", help="may repeat")
        rows = parser.add_argument_group("rows", "A condition is written like 'topic = billing' or 'latency_ms < 500'.")
        rows.add_argument("--where", action="append", default=[], metavar="CONDITION", help="for both; may repeat")
        rows.add_argument("--base-where", default="", metavar="CONDITION", help="for the base alone")
        rows.add_argument("--new-where", default="", metavar="CONDITION", help="for the new run alone")
        self.add_json_argument(parser)
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        base, new = (self.find_run(options["project"], options[side]) for side in ("base", "new"))
        directions = directions_of(options["higher_is_better"], options["lower_is_better"])
        by = options["pair_by"] and PairBy(options["pair_by"])
        source = compared_rows(
            base, new, storable(options["base_where"]), storable(options["new_where"]), by, directions
        )
        report, text = reported(source, options["where"], options["group_by"])
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(text)
        ungated = [name for name, metric in report["metrics"].items() if metric["verdict"] == "changed"]
        if options["fail_on_regression"] and ungated:
            self.say(
                f"Warning: {listed(ungated)} changed, but with no direction cannot fail the gate. "
                "For a number or a yes/no, give one with --higher-is-better or --lower-is-better."
            )
        if options["fail_on_regression"] and report["regressions"]:
            self.say("\n".join(report["regressions"]))
            sys.exit(REGRESSED)
