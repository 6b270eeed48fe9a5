"""Times a latency-bound run on one worker and on three, each in a network namespace of its own. It needs root."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import postgres
from benchmarks.installation import MANAGE, Installation

ROWS, LATENCY = 1200, 0.05
BRIDGE, NETWORK = "hive-bench", "10.231.0"
EVALUATOR = f"import time\n\ndef waits(outputs):\n    time.sleep({LATENCY})\n    return len(outputs)\n"


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-benchmark-")))
        (folder / "logs.csv").write_text("answer\n" + "".join(f"row {number}\n" for number in range(ROWS)))
        (folder / "waits.py").write_text(EVALUATOR)
        _ip(f"link add {BRIDGE} type bridge")
        stack.callback(_ip, f"link delete {BRIDGE}")
        _ip(f"address add {NETWORK}.1/24 dev {BRIDGE}", f"link set {BRIDGE} up")
        binaries = postgres.find_binaries() or sys.exit("PostgreSQL's server programs are not installed.")
        server = stack.enter_context(postgres.throwaway_server(binaries, durable=True, host=f"{NETWORK}.1"))
        hive, seconds = Installation(folder / "data", url := server.new_database()), []
        for joining in ([2], [3, 4]):
            for number in joining:
                stack.enter_context(_machine(number, folder, url))
            run = hive.measure("evaluate", folder / "logs.csv", "--output=answer", "-e", folder / "waits.py")
            assert run.result["metrics"]["waits"]["scored"] == ROWS
            seconds.append(run.seconds)
        one, three = seconds
        print(f"{ROWS:,} rows: {one:.1f} s on one worker, {three:.1f} s on three, {one / three:.2f} times as fast")


@contextmanager
def _machine(number: int, folder: Path, url: str) -> Iterator[None]:
    name = f"{BRIDGE}-{number}"
    with ExitStack() as stack:
        _ip(f"netns add {name}")
        stack.callback(_ip, f"netns delete {name}")
        _ip(f"link add {name} type veth peer name eth0 netns {name}", f"link set {name} master {BRIDGE} up")
        _ip(
            *(
                f"-n {name} {step}"
                for step in (f"address add {NETWORK}.{number}/24 dev eth0", "link set eth0 up", "link set lo up")
            )
        )
        env = {**os.environ, "HIVE_DATA_DIR": str(folder / name), "HIVE_DATABASE_URL": url}
        command = ["ip", "netns", "exec", name, sys.executable, str(MANAGE), "worker"]
        worker = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
        stack.callback(worker.terminate)
        if not (worker.stdout and worker.stdout.readline()):
            sys.exit("A worker did not start.")
        time.sleep(3)  # Until it has loaded its libraries.
        yield


def _ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


if __name__ == "__main__":
    main()
