"""The test pane, and how near a judge comes to the rate that its provider allows."""

import json
import time
from functools import partial

from benchmarks import workload
from benchmarks.bench import Bench
from benchmarks.installation import Session
from benchmarks.provider import ScriptedProvider
from evaluators.library import templates

MOST_CALLS, LATENCY, LIMIT = 5000, 0.2, 64


def measure(bench: Bench) -> None:
    session = bench.session
    for template in ("sentence_count", "keyword_overlap"):
        bench.add_page(f"The test pane, `{template}`", partial(_test_pane, session, template, "test"))
    bench.add_page("Try on 100 rows", partial(_test_pane, session, "sentence_count", "try"), None)
    _judge(bench)


def _test_pane(session: Session, template: str, action: str, _: int) -> str:
    row = {"inputs": {"article": "Bees keep their hive warm. " * 40}, "outputs": "Bees are warm. They hum."}
    draft = {"language": "python", "text": templates()[template].text, "datapoint": json.dumps(row)}
    return session.post(f"/p/default/evaluators/draft/{action}/", draft)


def _judge(bench: Bench) -> None:
    """From the first call's arrival until the command has the figures."""
    workload.write_csv(file := bench.folder / "judged.csv", min(bench.rows, MOST_CALLS), seed=2)
    (judge := bench.folder / "judge.toml").write_text(workload.judge("scripted"))
    with ScriptedProvider(latency=LATENCY).serving() as provider:
        settings = {"name": "scripted", "protocol": "openai", "address": provider.address, "key": provider.key}
        bench.session.post("/providers/new/", {**settings, "concurrency": LIMIT})
        # Not `measure`, whose sampling of memory would hold up the provider, which shares this process.
        bench.scored[0].run("evaluate", file, *workload.MAPPING, "-e", judge)
        seconds, ideal = time.monotonic() - provider.calls[0].at, len(provider.calls) * LATENCY / LIMIT
    bench.add("Judge calls, as a share of the ideal rate", 100 * ideal / seconds, "%")
