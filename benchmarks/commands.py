"""Whole jobs, from a command's start to its exit."""

from benchmarks.bench import Bench
from benchmarks.evaluators import AS_USERS_FILE


def measure(bench: Bench) -> None:
    hive, built_in = bench.scored
    bench.add("The plain loop", bench.loop[1], "s")
    most = 2 if bench.database == "sqlite" else 3
    bench.add_job("`evaluate`", built_in.seconds, target=most if bench.rows >= 10**6 else None)
    bench.add("`evaluate`: largest process", built_in.largest_process / 1e6, "MB")
    bench.add(
        "Disk per scored row",
        hive.stored_bytes() / bench.rows / 1000,
        "kB",
        target=1.8 if bench.rows >= 10**5 else None,
    )
    (users_file := bench.folder / "metrics.py").write_text(AS_USERS_FILE)
    bench.add_job(
        "`evaluate` of the stored rows, with a user's `.py`", hive.measure("evaluate", "logs", "-e", users_file).seconds
    )
    bench.add("`show`", hive.measure("show", 1).seconds, "s")
    bench.add("`compare`", hive.measure("compare", 1, 2).seconds, "s")
    exported, backup = bench.folder / "run.csv", bench.folder / "backup"
    bench.add_job("`export_run`, as CSV", hive.measure("export_run", 1, "--to", exported).seconds)
    exported.unlink()
    bench.add_job("`backup`", hive.measure("backup", backup, as_json=False).seconds)
    bench.add_job(
        "`restore`", bench.new_hive("restored").measure("restore", backup, "--replace", as_json=False).seconds
    )
    backup.unlink()
