"""How long a frozen worker's job waits for another."""

import time

from benchmarks import workload
from benchmarks.bench import Bench
from benchmarks.provider import ScriptedProvider

PROMISED_SECONDS = 30
GIVE_UP_SECONDS = 120


def measure(bench: Bench) -> None:
    """The worker is frozen while it waits for the one row's judge, and its successor makes that call again."""
    workload.write_csv(file := bench.folder / "adopted.csv", 1, bench.seed)
    (judge := bench.folder / "adopted.toml").write_text(workload.judge("openai"))
    hive = bench.new_hive("recovery")
    with ScriptedProvider(latency=5).serving() as provider:
        hive.env |= {"OPENAI_BASE_URL": provider.address, "OPENAI_API_KEY": provider.key}
        with hive.worker() as first:
            hive.run("evaluate", file, *workload.MAPPING, "-e", judge, "--no-wait")
            _time_of_call(provider, 0)
            with hive.worker():
                first.suspend()
                frozen_at = time.monotonic()
                try:
                    seconds = _time_of_call(provider, 1) - frozen_at
                finally:
                    first.kill()
    bench.add("A frozen worker's job, until another has it", seconds, "s", target=PROMISED_SECONDS)


def _time_of_call(provider: ScriptedProvider, place: int) -> float:
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while len(provider.calls) <= place:
        assert time.monotonic() < deadline, "No worker made the call."
        time.sleep(0.05)
    return provider.calls[place].at
