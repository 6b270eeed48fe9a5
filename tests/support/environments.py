"""Other people's packages that cannot share Hive's environment."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from tests.support.needs import unavailable
from tests.support.processes import ROOT


def python_with(name):
    folder, lock = Path(sys.prefix, name), ROOT / "tests" / "environments" / f"{name}.txt"
    with FileLock(f"{folder}.lock"):
        for arguments in (
            ["venv", "--allow-existing", "-p", sys.executable, folder],
            ["pip", "sync", "--compile-bytecode", "-p", folder, lock],
        ):
            if (done := subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True)).returncode:
                unavailable(f"{name} could not be installed: {done.stderr[-500:]}")
    return folder / "bin" / "python"
