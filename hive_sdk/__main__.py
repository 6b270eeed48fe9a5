"""Sends the results that `evaluate` could not deliver to the Hive that HIVE_URL and HIVE_API_KEY name."""

import argparse
import sys

from hive_sdk.connection import Connection
from hive_sdk.errors import HiveError
from hive_sdk.outbox import folder, send_unsent


def main() -> int:
    argparse.ArgumentParser("python -m hive_sdk", description=__doc__).parse_args()
    try:
        connection = Connection(None, None)
    except HiveError as error:
        print(error, file=sys.stderr)
        return 2
    outcomes = []
    for path, label, outcome in send_unsent(connection):
        outcomes.append(outcome)
        if isinstance(outcome, HiveError):
            print(f"Run {label.run}: {outcome} Its results stay in {path}.", file=sys.stderr)
        else:
            print(f"Run {label.run}: sent. Results that Hive did not have yet: {outcome:,}.")
    if not outcomes:
        print(f"Nothing waits in {folder()}.")
    return int(any(isinstance(each, HiveError) for each in outcomes))


sys.exit(main())
