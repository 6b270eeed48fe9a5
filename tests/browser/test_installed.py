"""The package as `pip` installs it, away from the checkout.

The libraries are borrowed from this environment, which spares downloading them again.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.browsing import bars, choose_file, create_account, run_with
from tests.support.files import LOGS, as_csv
from tests.support.processes import ROOT, Hive

pytestmark = pytest.mark.long


def call(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the files as they are now, committed or not."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    call("git", "init", "-q", cwd=copy)
    call("git", "add", ".", cwd=copy)
    call("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "test", cwd=copy)
    return copy


def install(folder, requirement):
    """Returns the new environment's site-packages."""
    venv.create(folder)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin" / "python"
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "datasets").mkdir()
    (packages / "datasets" / "__init__.py").write_text("OWNER = 'Hugging Face'")
    call(*pip, "install", "-q", "--no-deps", "--no-build-isolation", requirement, cwd=folder)
    return packages


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_hive_does_the_main_job_and_leaves_datasets_alone(source, tmp_path, new_page, way):
    if way == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    packages = install(tmp_path / "env", next(source.glob("dist/*.whl"), f"git+file://{source}"))
    shutil.rmtree(source)
    assert {each.name for each in packages.glob("[a-z]*") if each.suffix in ("", ".py")} == {
        "datasets",
        "hive_sdk",
        "hive_server",
    }
    check = "import datasets, hive_sdk; print(datasets.OWNER)"
    assert call(tmp_path / "env" / "bin" / "python", "-c", check, cwd=tmp_path) == "Hugging Face\n"

    (tmp_path / "logs.csv").write_text(as_csv(LOGS), newline="")
    with Hive(tmp_path, "", program=[tmp_path / "env" / "bin" / "hive"]) as hive:
        page = new_page()
        create_account(page, hive.serve().first_link)
        choose_file(page, tmp_path / "logs.csv")
        run_with(page, "exact_match")
        assert bars(page, "exact_match") == [2, 1]


def test_the_sdk_installs_alone(source, tmp_path, sdk):
    packages = install(tmp_path / "env", source / "hive_sdk")
    (packages / "borrowed.pth").unlink()
    wanted, lent = [next(distributions(name="hive-sdk", path=[str(packages)]))], set()
    while wanted:  # Only what it declares, and what those declare.
        for needed in map(Requirement, wanted.pop().requires or ()):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                wanted.append(library := distribution(needed.name))
                lent |= {library.locate_file(file.parts[0]) for file in library.files if file.parts[0] != ".."}
    for path in lent:
        (packages / path.name).symlink_to(path)
    check = """
from importlib.util import find_spec
from hive_sdk import evaluate
run = evaluate(lambda inputs: "Cat", dataset=[{"inputs": {"alone": 1}, "ground_truths": {"said": "a cat"}}],
               evaluators=["f1_score"], quiet=True)
print(run.summary["f1_score"]["mean"], find_spec("django"), find_spec("pandas"), find_spec("numpy"))
"""
    assert call(tmp_path / "env" / "bin" / "python", "-c", check, cwd=tmp_path) == "1.0 None None None\n"
