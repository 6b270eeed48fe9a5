"""Sends a server under a memory cap one input just past each limit, and one far past it."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.capped import CAP_BYTES, Reply, capped_server
from benchmarks.limit_cases import CASES


def message(reply: Reply, words: str) -> str:
    """The stretch of a page or of JSON that holds the words, or else the reply's start."""
    stretches = re.split(r'<[/a-z][^<>]*>|["\n]', reply.text)
    found = next((each for each in stretches if words in each), reply.text)
    return " ".join("".join(filter(str.isprintable, found[:200])).split())[:70]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the cases to run")
    only, missed = parser.parse_args().only, 0
    with tempfile.TemporaryDirectory(prefix="hive-benchmark-") as folder, capped_server(Path(folder)) as server:
        print(f"Each process may have {CAP_BYTES >> 20:,} MB. The largest has {server.take_peak() >> 20} MB at first.")
        for case in (case for case in CASES if only in case.name):
            for size, words in ((case.just_past, case.words), (case.far_past, case.far_words or case.words)):
                server.take_peak()
                reply = case.send(server, size)
                fault = "NOT REFUSED" if words not in reply.text else "SLOW" if reply.seconds > 1 else ""
                missed += bool(fault)
                times = f"{reply.seconds:6.2f} s ({reply.cpu_seconds:.2f} of CPU)"
                figures = f"{reply.status} {times} {server.take_peak() >> 20:5} MB"
                print(f"{case.name:<34}{size:>22,}  {figures}  {message(reply, words)}  {fault}".rstrip(), flush=True)
    sys.exit(f"{missed} were slow or not refused." if missed else 0)


if __name__ == "__main__":
    main()
