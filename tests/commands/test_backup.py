import io
import zipfile

import msgspec
import pytest
import requests
from django.core.management import call_command

from datasets.exports import FORMATS
from datasets.models import DatasetVersion
from experiments.models import Run
from projects.actions import create_key
from projects.models import Role
from tests.support.everything import make_everything
from tests.support.files import LOGS, as_csv
from tests.support.processes import Hive
from tests.support.workload import Site, Workload

pytestmark = pytest.mark.long


def tables_in(path):
    with zipfile.ZipFile(path) as archive:
        tables = msgspec.json.decode(archive.read("manifest.json"))["tables"]
        return {
            label: (
                table["last_id"],
                sorted(
                    (row for part in table["parts"] for row in msgspec.msgpack.decode(archive.read(part))), key=repr
                ),
            )
            for label, table in tables.items()
        }


def without_its_date(content):
    """A workbook says when it was made."""
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return {name: book.read(name) for name in book.namelist() if name != "docProps/core.xml"}


def test_everything_goes_to_the_other_database_and_back(
    transactional_db, project, sign_in, provider, postgres_server, tmp_path, settings
):
    make_everything(project, sign_in, provider)
    headers = {"Authorization": f"Bearer {create_key(project, 'exports')}"}
    routes = [f"runs/{run.id}/export/{ending}/" for run in Run.finite.all() for ending in FORMATS]
    for version in DatasetVersion.objects.filter(whole=None, dataset__name__isnull=False):
        routes += [f"datasets/{version.dataset_id}/export/{ending}/?version={version.number}" for ending in FORMATS]
    routes += [f"runs/{run.id}/{part}/" for run in Run.finite.all() for part in ("labels", "summary")]
    client = sign_in(Role.VIEWER)
    original = [without_its_date(client.get(f"/api/v1/{route}", headers=headers).getvalue()) for route in routes]
    call_command("backup", last := tmp_path / "first.backup")
    tables = tables_in(last)
    unused = {"socialaccount.socialapp", "socialaccount.socialtoken", "account.emailconfirmation"}
    assert {label for label, (_, rows) in tables.items() if not rows} == unused

    for step, url in enumerate(["", postgres_server.new_database(), ""]):
        (folder := tmp_path / str(step)).mkdir()
        with Hive(folder, url) as hive:
            hive.env["HIVE_SECRET_KEY"] = settings.SECRET_KEY
            assert "cannot be read" not in hive.run("restore", last).stderr
            hive.run("backup", last := folder / "next.backup")
            unchanged = {"core.auditentry": None}  # It also has the restores.
            assert tables_in(last) | unchanged == tables | unchanged
            server = hive.serve("--workers", 0)
            for route, expected in zip(routes, original, strict=True):
                reply = requests.get(f"{server.url}/api/v1/{route}", headers=headers)
                assert (reply.status_code, without_its_date(reply.content)) == (200, expected), route


def test_a_backup_taken_in_the_middle_of_work_goes_on_from_there(hive, provider):
    workload = Workload(site := Site(hive, provider))
    workload.wait_until_busy()
    hive.run("backup", "hive.backup")
    assert "already has 0 accounts and 1 project" in hive.run("restore", "hive.backup", status=2).stderr
    assert "Stop it" in hive.run("restore", "hive.backup", "--replace", status=2).stderr
    site.server.terminate()
    site.server.wait(30)
    with Hive(hive.folder, "") as moved:
        moved.env |= {"HIVE_DATA_DIR": str(hive.folder / "moved")}
        assert "1 secret" in moved.run("restore", "hive.backup").stderr
        assert (
            "does not hold"
            in moved.run("restore", "hive.backup", "--secret-key", hive.data / "machine-id", status=2).stderr
        )
        again = moved.run("restore", "hive.backup", "--replace", "--secret-key", hive.data / "secret-key").stderr
        assert ("Keeping a copy" in again, "secret" in again) == (True, False)
        assert "another secret key" in moved.run("backup", "hive.backup", status=2).stderr
        site.hive = moved
        site.start()
        workload.verify()


@pytest.mark.parametrize("fault", ["damaged", "newer"])
def test_a_bad_backup_changes_nothing(hive, fault):
    (hive.folder / "logs.csv").write_text(as_csv(LOGS), newline="")
    assert "nothing to back up" in hive.run("backup", "good", status=2).stderr
    hive.run("import_dataset", "logs.csv")
    assert "not an earlier backup" in hive.run("backup", "logs.csv", status=2).stderr
    hive.run("backup", good := hive.folder / "good")
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(hive.folder / "bad", "w") as bad:
        for name in source.namelist():
            content = source.read(name)
            if fault == "newer":
                content = content.replace(b'"migrations":[', b'"migrations":[["core","9999_future"],')
            bad.writestr(name, content[:-3] if fault == "damaged" and name.startswith("projects.project") else content)
    assert fault in hive.run("restore", "bad", "--replace", status=2).stderr
    hive.run("backup", after := hive.folder / "after")
    assert tables_in(after) == tables_in(good)
