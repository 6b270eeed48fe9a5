"""The database, the disk, the provider or the cache fails for a while."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from benchmarks import postgres
from benchmarks.provider import Say
from tests.conftest import POSTGRES
from tests.support.processes import Hive, eventually
from tests.support.workload import Site, Workload

pytestmark = pytest.mark.long


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="hive-disk-") as folder:
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=200m,mode=755", "none", folder], capture_output=True
        ).returncode:
            pytest.skip("only root may mount a small disk")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**16))


def test_a_full_disk_only_holds_the_work_up(small_disk, provider, request, tmp_path):
    url = ""
    if server := request.config.stash.get(POSTGRES, None):
        (tables := small_disk / "tables").mkdir()
        shutil.chown(tables, postgres.OWNER)
        server.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
        url = server.new_database("TABLESPACE small")
        request.addfinalizer(lambda: server.execute(f"DROP DATABASE {url.rsplit('/', 1)[1]} (FORCE)"))
    with Hive(tmp_path, url) as hive:
        (small_disk / "tmp").mkdir()
        hive.env |= {"HIVE_DATA_DIR": str(small_disk / "data"), "TMPDIR": str(small_disk / "tmp")}
        workload = Workload(site := Site(hive, provider))
        workload.wait_until_busy()
        eventually(lambda: fill(small_disk) or "full" in site.server.output() or "No space" in site.server.output())
        for _ in range(30):  # Hive frees some space itself, as when it gives up an import.
            fill(small_disk)
            time.sleep(0.1)
        (small_disk / "ballast").unlink()
        workload.verify()
        assert len(provider.calls) == 400


def test_postgresql_crashes_and_comes_back(postgres_server, provider, chance, tmp_path):
    with (
        postgres.throwaway_server(postgres_server.binaries, durable=False) as server,
        Hive(tmp_path, server.new_database()) as hive,
    ):
        workload = Workload(site := Site(hive, provider))
        workload.wait_until_busy()
        time.sleep(chance.uniform(0, 0.5))
        server.crash()
        assert requests.get(f"{site.server.url}/health", timeout=60).status_code == 503
        assert "it is restarting" in site.send("GET", "project").text
        server.start()
        eventually(lambda: site.send("GET", "project").ok)
        workload.verify()
        assert len(provider.calls) == 400  # Even the replies that came while it was away were kept.
        assert server.password not in site.server.output()


def test_a_provider_that_hangs_and_drops_connections(hive, provider, chance):
    hive.env["HIVE_MODEL_TIMEOUT"] = "1.5"
    site, failed = Site(hive, provider), set()

    def unreliable(call):
        if call.prompt not in failed and chance.random() < 0.1:
            failed.add(call.prompt)
            return Say("", drops=True, hangs=chance.choice([0, 2]))
        return site.verdict(call)

    provider.script = unreliable
    Workload(site).verify()
    assert len(provider.calls) >= 400 + len(failed) > 420


def test_frames_that_are_deleted_or_damaged_are_made_again(site, chance):
    frames, workload = site.hive.data / "frames", Workload(site)
    eventually(lambda: shutil.rmtree(frames, ignore_errors=True) or "import" not in workload.unfinished())
    workload.verify()
    for _ in range(2):
        site.finished(run := site.run(site("GET", workload.upload)["dataset"]["id"], "exact_match"))
    whole = site("GET", f"{run}/summary")
    site.hive.kill(site.server)
    files = sorted(frames.iterdir(), key=os.path.getmtime)
    assert len(files) >= 2
    os.truncate(files[0], 1000)
    for path in files[1:]:
        with path.open("r+b") as file:
            file.seek(chance.randrange(path.stat().st_size - 8))
            file.write(b"damaged!")
    site.start()
    assert site("GET", f"{run}/summary") == whole
