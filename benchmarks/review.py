"""Times labelling a queue, and the pages that read its labels."""

import re
from contextlib import ExitStack
from urllib.parse import urlencode

from benchmarks import workload
from benchmarks.installation import Installation, prepared
from benchmarks.pages import RUN, milliseconds, repeat

QUEUE = "/p/default/review/queues/1/"
QUESTION = {"name": "right", "instructions": "Is it right?", "returns": "boolean", "direction": "higher"}


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, str(__doc__))
        workload.write_csv(file := folder / "logs.csv", options.rows, options.seed)
        hive = Installation(folder / "data", url)
        hive.measure("evaluate", file, *workload.MAPPING, *(f"-e{name}" for name in workload.EVALUATORS))
        session = stack.enter_context(hive.signed_in())
        session.get(RUN)
        making = milliseconds(lambda: session.post(f"{RUN}queue/", {"size": 1000, **QUESTION}))
        print(f"{'A queue of 1,000 rows, until its first':<44}{making:7.0f} ms")
        page = session.get(QUEUE)

        def answer(turn: int) -> str:
            nonlocal page
            (number,) = re.findall(r'data-number="(\d+)"', page)
            page = session.post(QUEUE, {"number": number, "answer": "yes" if turn % 3 else "no"})
            return page

        agreement = f"{RUN}agreement/?" + urlencode({"judge": "exact_match", "human": "right"})
        repeat("An answer, until the next row", answer)
        repeat("An answer, and the run page after it", lambda turn: answer(turn) and session.get(RUN))
        repeat("An answer, and the agreement after it", lambda turn: answer(turn) and session.get(agreement))
        two_metrics = {"judge": "f1_score", "human": "compression_ratio"}
        repeat(
            "Agreement of two numbers on all rows",
            lambda n: session.get(f"{RUN}agreement/?" + urlencode({**two_metrics, "f": f"latency_ms >= {100 + n}"})),
        )


if __name__ == "__main__":
    main()
